"""Hypotheses and signatures that `outcomes` would have to skip."""

from collections.abc import Iterator
from pathlib import Path

from reflect_build.check.subject import Subject
from reflect_build.outcomes.fixes import fixes_in
from reflect_build.records.problems import Diagnostic
from reflect_build.wiki.entries.hypotheses import hypotheses_in
from reflect_build.wiki.rules import with_rule_files


def outcome_faults(subject: Subject) -> Iterator[Diagnostic]:
    wiki, problems = subject.wiki, list[Diagnostic]()
    list(hypotheses_in(wiki, problems))
    fixes_in(wiki, with_rule_files(wiki, subject.settings), (), problems)
    return (problem for problem in problems if subject.covers(Path(problem.path or "")))
