"""Errors that say by themselves that they will come again, and have one well-known way round."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.accounts.calls import believable_output
from reflect_build.records.findings import Citation, Draft
from reflect_build.records.session import Call, Session
from reflect_build.text.plain import clipped_parts
from reflect_build.text.shell import invocations

_ZSH = r"^(?:zsh|\(eval\)):(?:\d+:)? "


class _Refusal(NamedTuple):
    step: str  # what must have been run, so that an error which is only being read does not count
    error: str
    tool: str
    title: str
    claim: str  # may refer to the error's groups


_REFUSALS = (
    _Refusal(
        r"[*?\[]",
        _ZSH + r"no matches found: (?:--\S+|\S*\?\w+=\S*|\S*\[\S+\]\S*)",
        "zsh",
        "Quote globs in zsh",
        "Quote any argument that holds `*`, `?` or brackets and is meant for the program: this"
        " machine's shell is zsh, which aborts the command with “no matches found” when an"
        " unquoted pattern matches no file.",
    ),
    _Refusal(
        r"\*.*2> ?/dev/null",  # so it was written to tolerate a missing file
        _ZSH + r"no matches found: [^-\s]\S*",
        "zsh",
        "zsh aborts on an unmatched glob",
        "Look for files that may not exist with `find`, not with a glob: this machine's shell is"
        " zsh, which aborts a command with “no matches found” when any of its globs matches"
        " nothing, even with `2>/dev/null`.",
    ),
    _Refusal(
        r"",
        _ZSH + r"read-only variable: (\w+)",
        "zsh",
        r"\1 is read-only in zsh",
        r"Do not name a shell variable `\1`: this machine's shell is zsh, where it is read-only,"
        " so assigning to it aborts the command.",
    ),
    _Refusal(
        r"^sed -i (?!''|\"\")",
        r"^sed: 1: .*(?:invalid command code|undefined label|extra characters|expects \\).*",
        "sed",
        "sed -i needs a suffix",
        "Write `sed -i ''` for an edit in place: this machine has BSD sed, which takes the word"
        " after `-i` as a backup suffix, so the GNU form fails.",
    ),
    _Refusal(
        r"\bpip3? install",
        r"^error: externally-managed-environment",
        "pip",
        "pip needs a virtual environment",
        "Install Python packages in a virtual environment: on this machine a system-wide"
        " `pip install` is refused with “externally-managed-environment”.",
    ),
    _Refusal(
        r"^sudo ",
        r"^sudo: a (?:terminal|password) is required.*",
        "sudo",
        "sudo needs a password",
        "Ask the owner to run any command that needs `sudo`: on this machine it requires a"
        " password, which the agent's shell cannot give.",
    ),
    _Refusal(
        r"^git push",
        r"GH006: Protected branch update failed for refs/heads/(main|master|develop)\b"
        r"|Changes must be made through a pull request",
        "git",
        "The main branch is protected",
        "Push to a feature branch and open a pull request: this repository's main branch is"
        " protected, and the remote rejects a direct push to it.",
    ),
    _Refusal(
        r"^git commit",
        r"type may not be empty \[type-empty\]|type must be one of .*\[type-enum\]",
        "git",
        "Commit messages need a conventional type",
        "Start each commit message with a Conventional Commits type, as in `fix: …`: a"
        " commitlint hook in this repository rejects a commit without one.",
    ),
    _Refusal(
        r"^git commit",
        r"(header|body's lines) must not be longer than (\d+) characters.*",
        "git",
        "Commit messages have a length limit",
        r"Keep a commit message's \1 within \2 characters: a commitlint hook in this repository"
        " rejects anything longer.",
    ),
    _Refusal(
        r"^gh (?:pr|issue) (?:edit|view)",
        r"GraphQL: Projects \(classic\) is being deprecated",
        "gh",
        "gh trips over Projects (classic)",
        "Use `gh api` to read or edit pull requests and issues: the installed `gh` fails in its own"
        " commands for them with a “Projects (classic) is being deprecated” GraphQL error.",
    ),
)


def known_refusals(session: Session) -> Iterator[Draft]:
    for thread in session.threads:
        for call in thread.only(Call):
            output = believable_output(call) if call.action == "shell" else ""
            for refusal in _REFUSALS if output else ():
                error = re.search(refusal.error, output, re.MULTILINE)
                if error and call.result and (step := _step_of(call, refusal, error[0])):
                    yield Draft(
                        kind="knowledge",
                        claim=error.expand(refusal.claim),
                        citations=(
                            Citation(path=thread.path, line=call.result.line, quote=error[0]),
                            Citation(path=thread.path, line=call.line, quote=step),
                        ),
                        origin="known refusal",
                        score=0.55,
                        why="the same command would be refused again",
                        title=error.expand(refusal.title),
                        tool=refusal.tool,
                    )


def _step_of(call: Call, refusal: _Refusal, error: str) -> str | None:
    """Of the steps that fit, one that holds the error's last word is the one at fault."""
    steps = invocations(call.target)
    fitting = [step.typed for step in steps if re.search(refusal.step, " ".join(step.spelt))]
    step = max(fitting, key=lambda typed: error.split()[-1] in typed, default=None)
    return step and clipped_parts(step)[0]
