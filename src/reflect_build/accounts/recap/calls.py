"""A session's calls in the order in which they were made, and a statement that cites one."""

from msgspec import Struct

from reflect_build.records.session import Call, Session
from reflect_build.text.edits import PATCHED_FILE


class Fact(Struct, frozen=True):
    text: str  # in which backticks mark code
    path: str
    line: int


class Made(Struct, frozen=True, gc=False):
    path: str  # of its thread
    call: Call

    @property
    def output(self) -> str:
        return self.call.result.text if self.call.result else ""


def calls_in_order(session: Session) -> list[Made]:
    """A sub-agent's come between the others."""
    calls = [Made(thread.path, call) for thread in session.threads for call in thread.only(Call)]
    if len(session.threads) > 1 and all(each.call.at for each in calls):
        calls.sort(key=lambda each: each.call.at.timestamp() if each.call.at else 0)
    return calls


def files_of(edit: Call) -> list[str]:
    """A patch may change more files than the first, which is its target."""
    patched = (path.strip() for path in PATCHED_FILE.findall(edit.arguments.get("input", "")))
    return list(filter(None, (edit.target, *patched)))


def is_a_poll(call: Call) -> bool:
    """It only collects the output of a command that was still running when its own call ended."""
    is_silent = call.tool == "write_stdin" and not call.arguments.get("chars")
    return is_silent or call.tool in ("BashOutput", "TaskOutput", "read_bash", "read_powershell")
