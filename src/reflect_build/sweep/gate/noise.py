"""What a harness says about its own tools. It is the same in every project, so it teaches none."""

from collections.abc import Sequence

from reflect_build.records.findings import Evidence

NOISE = "it is the agent's own noise, and says nothing of this project"


def rests_on_noise(evidence: Sequence[Evidence]) -> bool:
    """The retry that then worked adds nothing. The owner's word, a log or a real error does."""
    others = (each for each in evidence if not each.is_noise and not each.is_pasted)
    return any(each.is_noise for each in evidence) and not any(
        each.speaker in ("owner", "log") or each.signature for each in others
    )
