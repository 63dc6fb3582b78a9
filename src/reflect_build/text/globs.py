"""Path patterns as `.gitignore` reads them. Importing pathspec would double the hook's time."""

import re
from fnmatch import fnmatchcase
from itertools import islice, product

_MOST_PATTERNS = 100


def patterns_in(listed: str) -> list[str]:
    """Those of a list with commas. `*.{ts,tsx}` is two."""
    patterns = []
    for pattern in re.findall(r"(?:\{[^{}]*\}|[^,，、])+", listed):
        parts = re.split(r"\{([^{},]*,[^{}]*)\}", pattern)
        choices = (part.split(",") if n % 2 else [part] for n, part in enumerate(parts))
        patterns += ["".join(map(str.strip, c)) for c in islice(product(*choices), _MOST_PATTERNS)]
    return patterns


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
