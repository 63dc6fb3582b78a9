"""The `check` command."""

from collections import Counter
from pathlib import Path

import click
from msgspec.structs import replace

from reflect_build.check.merges import repair_merges
from reflect_build.check.subject import Subject
from reflect_build.check.table import CHECKS, faults_in
from reflect_build.cli import options
from reflect_build.cli.options import runs_with_settings
from reflect_build.cli.output import Output, from_here
from reflect_build.settings.resolve import Settings
from reflect_build.text.plain import count_of

_NOUNS = {
    "front_matter": ("block of front matter", "blocks of front matter"),
    "register_entries": ("register entry", "register entries"),
    "evidence_checked": ("piece of evidence", "pieces of evidence"),
}
_UNCHECKED = "evidence_without_source"


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--skip", type=click.Choice(list(CHECKS)), multiple=True, help="Leave out a check. Repeatable."
)
@click.option("--repair", is_flag=True, help="First resolve merges of our own entries.")
@options.project
@options.sources
@runs_with_settings
@options.after_recovery
def check(
    settings: Settings, output: Output, files: tuple[Path, ...], skip: tuple[str, ...], repair: bool
) -> None:
    """Check FILES, or the wiki, for dead links, bad merges, false quotes and other faults."""
    repaired = repair_merges(Subject(settings, files)) if repair else []
    for file in repaired:
        output.say(f"Repaired {from_here(str(file))}")
    if repaired:
        output.say("Read the result, then `git add` it. `reflect-build undo` reverses this.")
    subject = Subject(settings, files)
    faults = faults_in(subject, skip)
    ignored = list(map(str, subject.not_pages))
    output.warn(faults, quietly=True)
    output.warn(subject.warnings)
    output.document |= {
        "faults": faults,
        "checked": dict(subject.counts),
        "repaired": list(map(str, repaired)),
        "skipped": skip,
        "not_in_wiki": ignored,
    }
    shown = {path: from_here(path or "") for path in {fault.path for fault in faults}}
    for fault in faults:
        output.tell(str(replace(fault, path=shown[fault.path])), hang=2)
    in_files = count_of(len(shown), "file")
    verdict = f"{count_of(len(faults), 'fault')} in {in_files}" if faults else "No faults"
    output.tell(f"{verdict}. {_coverage(subject.counts, skip, len(ignored))}", bold=True)
    if faults:
        output.finish()
        raise SystemExit(1)


def _coverage(counts: Counter[str], skip: tuple[str, ...], ignored: int) -> str:
    checked = (
        count_of(number, *_NOUNS.get(name, (name.replace("_", " ").removesuffix("s"),)))
        for name, number in counts.items()
        if name != _UNCHECKED
    )
    sentences = [f"Checked {', '.join(checked)}."]
    if counts[_UNCHECKED]:
        pieces = count_of(counts[_UNCHECKED], *_NOUNS["evidence_checked"])
        sentences.append(
            f"Not compared, as the transcript or log is gone or was not given: {pieces}."
        )
    sentences += [f"Skipped: {', '.join(skip)}."] if skip else []
    sentences += [f"Passed over {count_of(ignored, 'file')} outside the wiki."] if ignored else []
    return " ".join(sentences)
