"""The four files that a hands-off reflector is given, blind to the run's controls."""

import json
from pathlib import Path

from reflect_build.accounts.runs import account_for_run
from reflect_build.accounts.waste.text import run_rows
from reflect_build.records.problems import ReflectError
from reflect_build.records.runs import Run, RunEvent
from reflect_build.records.session import Call, Notice, Reply, Session, Turn
from reflect_build.settings.resolve import Settings
from reflect_build.system.disk import private_folder, replace_file
from reflect_build.wiki.syntax.escape import as_table

_CONTROL_KEYS = frozenset({"controls_checked", "brief_copy", "brief", "plant"})
_NAMES = ("turns.md", "counts.json", "waste-table.md", "record-filtered.jsonl")


def write_inputs(settings: Settings, session: Session, run: Run, folder: Path) -> list[Path]:
    _check_folder(settings, session, run, folder)
    counts = _counts(session)
    contents = (
        _turns(session, counts),
        json.dumps(counts, indent=2) + "\n",
        as_table(run_rows(account_for_run(run))) + "\n",
        "".join(_filtered(event) for event in run.events if not _is_control(event)),
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in zip(_NAMES, contents, strict=True):
        replace_file(folder / name, content.encode())
    if folder.is_relative_to(settings.root):
        private_folder(folder)
    return [folder / name for name in _NAMES]


def _check_folder(settings: Settings, session: Session, run: Run, folder: Path) -> None:
    """A reflector that is granted the folder must not be able to read the originals."""
    stores = (settings.run_store, *settings.homes.values(), settings.wiki)
    holds_a_source = any(Path(source).is_relative_to(folder) for source in (session.path, run.path))
    if holds_a_source or any(folder.is_relative_to(store) for store in stores):
        cause = "shares a place with the run records, the transcripts or the wiki"
        raise ReflectError(cause, "Choose a new folder elsewhere for --out.", folder)
    if folder.exists() and {path.name for path in folder.iterdir()} - {*_NAMES, ".gitignore"}:
        raise ReflectError("holds other files", "Choose a new folder for --out.", folder)


def _counts(session: Session) -> dict[str, object]:
    main = session.main
    human, assistant = len(session.owner_turns), len(main.only(Reply))
    return {
        "session": session.id,
        "records": session.tally.get("records", 0),
        "human_turns": human,
        "assistant_turns": assistant,
        "excluded": {
            "tool_result": sum(call.result is not None for call in main.only(Call)),
            "meta": session.tally.get("meta", 0),
            "notification": sum(notice.kind == "report" for notice in main.only(Notice)),
            "replay": session.replayed,
            "synthetic": session.tally.get("synthetic", 0),
            "unparseable": sum(
                d.kind == "skipped line" and d.path == main.path for d in session.diagnostics
            ),
        },
        "extracted": human + assistant,
    }


def _turns(session: Session, counts: dict[str, object]) -> str:
    """Each turn is a block quote, so that none can forge the heading of another."""
    turns = [
        e for e in session.main.events if isinstance(e, Reply) or (isinstance(e, Turn) and e.stands)
    ]
    blocks = [
        f"# Session {session.id}\n\n{counts['human_turns']} human and {counts['assistant_turns']}"
        f" assistant turns, from {counts['records']} records of {Path(session.path).name}."
    ]
    for n, turn in enumerate(turns, 1):
        role = "human" if isinstance(turn, Turn) else "assistant"
        quoted = "\n".join(f"> {line}".rstrip() for line in turn.text.splitlines())
        at = turn.at.isoformat() if turn.at else "undated"
        blocks.append(f"## turn {n} · {role} · {at}\n\nLine {turn.line}:\n\n{quoted}")
    return "\n\n".join(blocks) + "\n"


def _is_control(event: RunEvent) -> bool:
    return event.kind == "observation" and str(event.fields.get("phase")).startswith("controls")


def _filtered(event: RunEvent) -> str:
    return json.dumps(_without_controls(event.fields), ensure_ascii=False) + "\n"


def _without_controls(value: object) -> object:
    if isinstance(value, dict):
        return {
            key: _without_controls(item) for key, item in value.items() if key not in _CONTROL_KEYS
        }
    return list(map(_without_controls, value)) if isinstance(value, list) else value
