"""What went wrong in a hook, where nobody was looking, kept for the next run to report."""

import os
import zlib

from reflect_build.agents.hooks import BadInputError
from reflect_build.delivery.trust import hooks_folder

MOST_KEPT = 20


def note(message: str) -> None:
    """A file for each, so that repeats count once. Nothing is kept until a project is connected."""
    folder, content = os.path.join(hooks_folder(), "mishaps"), message.encode(errors="replace")
    try:
        if not os.path.isdir(folder):
            os.mkdir(folder)
        if len(os.listdir(folder)) < MOST_KEPT:
            with open(os.path.join(folder, f"{zlib.crc32(content):08x}"), "wb") as file:
                file.write(content)
    except OSError:
        pass


def note_failure(error: BaseException) -> None:
    """A bug is named by its place, since its message could quote a prompt."""
    from traceback import extract_tb

    from reflect_build.records.problems import ReflectError

    if isinstance(error, BadInputError):
        cause = f"{error}. Run `reflect-build connect` to install it again."
    elif isinstance(error, ReflectError):
        cause = str(error)
    elif isinstance(error, OSError):
        cause = f"{error}. Check its permissions and free space."
    else:
        place = extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}, line {place.lineno}"
        cause = f"{type(error).__name__} in {where}. Please report this as a bug."
    note(f"a hook failed, and let the agent go on: {cause}")


def count_mishaps() -> int:
    folder = os.path.join(hooks_folder(), "mishaps")
    return len(os.listdir(folder)) if os.path.isdir(folder) else 0


def take_mishaps() -> list[str]:
    folder, messages = os.path.join(hooks_folder(), "mishaps"), []
    try:
        for name in sorted(os.listdir(folder)):
            with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
                messages.append(file.read())
            os.remove(file.name)
    except OSError:
        pass
    return messages
