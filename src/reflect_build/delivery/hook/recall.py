"""Which lessons a prompt, a file, a command or an error calls for."""

import marshal
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reflect_build.delivery.hook.index import Index

# Of a long prompt only each end is the owner's request, as a rule. The rest was pasted.
WORDS_AT_EACH_END = 80
OUTPUT_AT_EACH_END = 4_000
FEWEST_WORDS, FEWEST_LESSONS = 3, 50  # so that little to go on never lowers the bar
BY_CHANCE = 0.01  # how many lessons a prompt may be expected to match as well by chance
FOR_COVERING = 4  # added to the evidence if the prompt is about nothing else, and less if it is
EXACT = 1.0  # the score of a trigger that is met in full


class Match(NamedTuple):
    score: float  # from 0.5, at the bar, to 1
    lesson: int
    trigger: str
    span: str  # only ever the trigger's own words, so that no secret is logged


def for_prompt(index: Index, prompt: str) -> Iterator[Match]:
    from reflect_build.delivery.terms import terms_of

    terms = terms_of(_ends(prompt, 20 * WORDS_AT_EACH_END))
    if len(terms) > 2 * WORDS_AT_EACH_END:
        terms = [*terms[:WORDS_AT_EACH_END], "", *terms[-WORDS_AT_EACH_END:]]
    spaced, said = f" {' '.join(terms)} ", set(terms)
    for needle, lesson, phrase in index.cues("phrase"):
        if needle in spaced:
            yield Match(EXACT, lesson, "prompt", phrase)
    length = max(len(said - index.part("empty")), FEWEST_WORDS)
    lists, holders = index.part("lists"), index.part("holders")
    shared: dict[int, dict[str, float]] = {}
    for term in said & holders.keys():
        rarity, places = holders[term]
        for place in places:
            shared.setdefault(place, {})[term] = rarity - math.log(length)
    bar = math.log(max(len(lists), FEWEST_LESSONS) / BY_CHANCE)
    for place, found in sorted(shared.items()):
        evidence = FOR_COVERING * min(1, len(found) / length)
        if len(found) < 2 or max(found.values()) * len(found) + evidence < bar:
            continue  # as most do, before they are unpacked
        lesson, words = marshal.loads(lists[place])
        evidence += _surprise([*found.values()], len(words))
        if evidence >= bar:
            span = ", ".join(dict.fromkeys(word for term, word in words.items() if term in found))
            yield Match(evidence / (evidence + bar), lesson, "prompt", span)


def _surprise(each: list[float], listed: int) -> float:
    """Minus the log of the chance that so many words of a list, and such rare ones, would match."""
    each.sort(reverse=True)
    return max(sum(each[:n]) - math.log(math.comb(listed, n)) for n in range(2, len(each) + 1))


def for_files(index: Index, paths: Sequence[str]) -> Iterator[Match]:
    from reflect_build.text.globs import is_covered

    every = "\n".join(paths).lower()
    for needle, lesson, pattern in index.cues("file"):
        if needle in every and any(is_covered(path, pattern) for path in paths):
            yield Match(EXACT, lesson, "file", pattern)


def for_commands(index: Index, ran: Sequence[Sequence[str]]) -> Iterator[Match]:
    from reflect_build.text.commands import is_a_run_of, name_of, programs_of
    from reflect_build.text.shell import invocations

    ran = [
        *ran,
        *(w[[*map(name_of, w)].index(run) :] for w in ran for run in programs_of(w)[1:]),
    ]
    every = " ".join(word for words in ran for word in words).lower()
    for needle, lesson, command in index.cues("command"):
        for wanted in invocations(command)[:1] if needle in every else ():
            if any(is_a_run_of(wanted.words, words) for words in ran):
                yield Match(EXACT, lesson, "command", command)


def for_errors(index: Index, output: str) -> Iterator[Match]:
    output = _ends(output, OUTPUT_AT_EACH_END).lower()
    for needle, lesson, error in index.cues("error"):
        if needle in output:
            lines = (" ".join(line.split()) for line in output.split("\n") if needle in line)
            pieces = pieces_of(error)
            if any(all(_holds(line, piece) for piece in pieces) for line in lines):
                yield Match(EXACT, lesson, "error", error)


def pieces_of(error: str) -> list[str]:
    """A line must have them all, in any order: shells differ on where the program's name goes."""
    pieces = re.split(r"<[a-z]+>|: |(?<![\w.])\./|…", " ".join(error.lower().split()))
    return [piece.strip() for piece in pieces if any(map(str.isalnum, piece))]


def _holds(line: str, piece: str) -> bool:
    """Not as a part of a longer word, in a script that has spaces."""
    at = -1
    while (at := line.find(piece, at + 1)) >= 0:
        end = at + len(piece)
        joints = (line[max(0, at - 1) : at + 1], line[end - 1 : end + 1])
        if not any(len(each) == 2 and each.isascii() and each.isalnum() for each in joints):
            return True
    return False


def _ends(text: str, size: int) -> str:
    return text if len(text) <= 2 * size else f"{text[:size]}\n{text[-size:]}"
