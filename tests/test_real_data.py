"""The public transcripts and wikis that may sit beside a checkout, in ../shared/data."""

import shutil
from collections import Counter

import pytest

from tests.sites import broken_links


@pytest.mark.parametrize(
    ("folder", "tokens", "usd"),
    [
        # ccusage gives $174.03, by charging the long-context rate only on the excess.
        ("samples/claude", (174_526, 13_255_466, 209_014_575, 720_197), 189.47),
        ("working/claude", (240_621, 14_535_496, 933_266_178, 2_746_831), 679.52),
        ("samples/codex", (2_389_747, 0, 8_533_888, 23_743), 15.83),
        ("working/codex", (9_088_995, 0, 156_848_384, 528_887), 87.04),
    ],
)
def test_totals_match_to_the_token(project, shared_data, folder, tokens, usd):
    totals = project.json("sessions", "--transcripts", shared_data / folder)["totals"]
    assert tuple(totals["tokens"].values()) == tokens
    assert totals["cost_usd"] == pytest.approx(usd, rel=0.005)


def test_the_owners_turns_match_an_independent_count(project, shared_data):
    listing = project.json("sessions", "--transcripts", shared_data / "samples/claude")
    counts = sum((Counter(session["turn_counts"]) for session in listing["sessions"]), Counter())
    assert counts["prompt"] + counts["headless"] == 327
    assert [counts[kind] for kind in ("headless", "queued", "rejection", "answer")] == [7, 5, 5, 6]
    assert sum("not valid JSON" in problem["message"] for problem in listing["diagnostics"]) == 4


@pytest.mark.parametrize(
    ("vault", "transcripts"),
    [("contract", "samples/claude"), ("obsidian", "working/claude"), ("large", "working/codex")],
)
def test_the_main_job_only_adds_and_every_link_works(project, shared_data, vault, transcripts):
    source = shared_data / "vaults" / vault / "wiki"
    for file in (path for path in source.rglob("*") if path.is_file()):
        shutil.copyfile(file, project.page(file.relative_to(source), ""))
    project.commit()
    flags = ("--transcripts", shared_data / transcripts)
    proposed = [c for c in project.json("sweep", *flags)["candidates"] if c["status"] == "proposed"]
    assert 1 <= len(proposed) <= 5
    project.run("apply", "all")
    project.git("add", "--all")
    assert {
        line.split()[1] for line in project.git("diff", "--cached", "--numstat").splitlines()
    } == {"0"}
    again = {c["id"]: c["status"] for c in project.json(*flags)["candidates"]}
    assert {again[candidate["id"]] for candidate in proposed} == {"discarded"}
    assert broken_links(project.site) == []


def waste_of(project, shared_data, session):
    folder = shared_data / "samples/claude"
    return project.json("show", session, "--transcripts", folder)["waste"]


def test_a_deploy_loop_a_stall_and_a_session_that_went_well(project, shared_data):
    loop = waste_of(project, shared_data, "9e953218")[0]
    assert (loop["cause"], round(loop["usd"], 2), round(loop["minutes"])) == (
        "owner loop",
        1.58,
        22,
    )
    assert "lines 70–224" in loop["derivation"]
    assert "12 min waiting for your messages" in loop["derivation"]
    (stall,) = (row for row in waste_of(project, shared_data, "ef958aa1") if "Stall" in row["item"])
    assert (stall["evidence"][0]["line"], round(stall["minutes"])) == (117, 10)
    causes = {row["cause"] for row in waste_of(project, shared_data, "a7da6a22")}
    assert not causes & {"owner loop", "retry loop", "idle time"}
