"""Which program a command runs, and whether two commands are the same job."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from reflect_build.text.patterns.lazy import regex

_NAME = regex(r"[a-z][\w.+-]*")
_RUNNERS = frozenset({"npx", "uvx", "bunx", "pnpx", "timeout", "xargs"})
_RUNNING = frozenset({"run", "exec", "-m", "dlx"})
_WITH_A_VALUE = frozenset({"--with", "--python", "--project", "--directory", "--group", "--extra"})
_SHORT_FLAGS = regex(r"-[A-Za-z]{1,3}")
# By program, or with its subcommand. To kubectl or helm, `-f` names a file.
_SAME_FLAGS = {
    "git": [{"-f", "--force"}],
    "git add": [{"-A", "--all"}],
    "git commit": [{"-n", "--no-verify"}],
    "rm": [{"-f", "--force"}, {"-r", "-R", "--recursive"}],
}
_SAME_JOBS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("npm", "i"): ("npm", "install"),
    ("pnpm", "i"): ("pnpm", "install"),
    **{(each, "test"): (each, "run", "test") for each in ("npm", "pnpm", "yarn")},
}
SPELT_OTHERWISE = frozenset(job[1] for job in _SAME_JOBS.values())


@lru_cache(maxsize=1 << 10)  # the same few programs are asked about again and again
def name_of(word: str) -> str:
    """`/usr/bin/python3.12` and `python` are one program. Quoted prose names none."""
    name = "" if " " in word else word.strip("()\"'").rpartition("/")[2].lower()
    return (
        re.sub(r"(?<=^python)[\d.]+$|(?<=^pip)[\d.]+$", "", name) if _NAME.fullmatch(name) else ""
    )


def programs_of(step: Sequence[str]) -> list[str]:
    """The program, then the one that it runs if it is only a runner, as in `uv run pytest`."""
    rest = step[1:] if step[0] in _RUNNERS else step[2:] if _RUNNING & set(step[1:2]) else ()
    words = (word for before, word in pairwise(("", *rest)) if before not in _WITH_A_VALUE)
    run = next(filter(None, map(name_of, words)), "")
    return list(filter(None, (name_of(step[0]), run)))


def is_a_run_of(wanted: Sequence[str], ran: Sequence[str]) -> bool:
    """The same program and subcommand, with the other arguments in any order."""
    if len(wanted) == 1:
        # A rule against a program alone is about its spelling, as in "python3, not python".
        return ran[0].removeprefix("./") == wanted[0].removeprefix("./")
    if (name_of(ran[0]) or ran[0]) != (name_of(wanted[0]) or wanted[0]):
        return False
    wanted, ran = _spelt_alike(wanted), _spelt_alike(ran)
    if wanted[1].isalpha() and wanted[1] not in _possible_subcommands(ran):
        return False
    given = {part for word in ran[1:] for part in (word, word.partition("=")[0], *_flags(word))}
    for job in (wanted[0], " ".join(wanted[:2])):
        given.update(*[same for same in _SAME_FLAGS.get(job, ()) if same & given])
    return all(word in given or given.issuperset(_flags(word)) for word in wanted[1:])


def _spelt_alike(words: Sequence[str]) -> list[str]:
    """`npm i` is `npm install`, `./data/` is `data`, and a push of `+main` is forced."""
    job = tuple(words[:2])
    is_forced = job == ("git", "push") and any(word.startswith("+") for word in words)
    rest = (word.removeprefix("./").rstrip("/") or word for word in words[2:])
    return [*_SAME_JOBS.get(job, job), *rest, *["--force"] * is_forced]


def _possible_subcommands(words: Sequence[str]) -> Iterator[str]:
    """A word after an option may be its value, as in `git -C shop push`."""
    for previous, word in pairwise(words):
        yield word
        if not (word.startswith("-") or previous.startswith("-")):
            return


def _flags(word: str) -> list[str]:
    return [f"-{letter}" for letter in word[1:]] if _SHORT_FLAGS.fullmatch(word) else [word]
