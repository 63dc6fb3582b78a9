"""What the rest of the site says about one session: all that its pages need beside its account."""

from collections import defaultdict

from msgspec import Struct

from reflect_build.accounts.waste.rows import Place
from reflect_build.outcomes.recurrence.signals import Signal
from reflect_build.records.findings import Candidate
from reflect_build.site.overviews.contents import Contents
from reflect_build.site.overviews.learned import Learned


class Mentions(Struct):
    learned: list[Learned] = []
    waiting: list[Candidate] = []
    signals: list[Signal] = []  # what makes it worth a reflection
    cited: list[Place] = []  # lines that other pages link to


def mentions_by_session(contents: Contents) -> dict[str, Mentions]:
    found: dict[str, Mentions] = defaultdict(Mentions)
    for each in contents.learned:
        for session in dict.fromkeys(source.session for source in each.finding.sources):
            found[session].learned.append(each)
        for source in each.finding.sources:
            found[source.session].cited.append(Place(source.file, source.line))
    if sweep := contents.sweep:
        for candidate in sweep.waiting:
            for session in dict.fromkeys(evidence.session for evidence in candidate.evidence):
                found[session].waiting.append(candidate)
        for evidence in (e for candidate in sweep.plan.candidates for e in candidate.evidence):
            found[evidence.session].cited.append(Place(evidence.path, evidence.line))
    if outcomes := contents.outcomes:
        for session, notable in outcomes.notable.items():
            found[session].signals += notable.signals
            found[session].cited += (Place(signal.path, signal.line) for signal in notable.signals)
    return dict(found)
