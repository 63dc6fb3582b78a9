"""Path patterns as `.gitignore` reads them. Importing pathspec would double the hook's time."""

from fnmatch import fnmatchcase


def is_covered(path: str, pattern: str) -> bool:
    """`path` is relative to the project. A folder covers all that is in it."""
    parts, wanted = path.split("/"), pattern.replace("\\", "/").rstrip("/")
    reached = {0} if "/" in wanted else set(range(len(parts)))
    for piece in filter(None, wanted.removeprefix("./").split("/")):
        if piece == "**":
            reached = set(range(min(reached, default=len(parts)), len(parts)))
        else:
            here = (n for n in reached if n < len(parts))
            # As typed too, since `[id].tsx` is a file's name more often than a choice of letters.
            reached = {n + 1 for n in here if parts[n] == piece or fnmatchcase(parts[n], piece)}
    return bool(wanted and reached)
