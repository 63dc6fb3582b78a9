"""The review of the rules, for a terminal: what is broken, then counts."""

from collections.abc import Sequence

from reflect_build.cli.output import Output
from reflect_build.outcomes.recurrence.patterns import Occurrence
from reflect_build.outcomes.rules.review import TITLES, Review, Rule, RuleFile
from reflect_build.records.figures import local_time
from reflect_build.records.session import short_id
from reflect_build.text.plain import count_of, shorten

MOST_BROKEN, MOST_LESSONS, MOST_FILES, MOST_TURNS = 3, 3, 5, 5
_INDENT = "    "


def show_rules(review: Review, output: Output, *, in_full: bool) -> None:
    if not (review.rules or review.files):
        output.paragraph(
            "No rule file, such as CLAUDE.md or AGENTS.md, and no delivered lesson was found."
            " `reflect-build deliver` gives a lesson to your agents."
        )
        return
    output.paragraph(review.headline, bold=True)
    for verdict, title in TITLES.items() if in_full else [*TITLES.items()][:1]:
        rules = [rule for rule in review.rules if rule.verdict == verdict]
        shown = rules if in_full else rules[:MOST_BROKEN]
        _heading(title, shown, rules, output)
        for rule in shown:
            _show_rule(rule, output, in_full=in_full)
    if not in_full:
        fired = [r for r in review.rules if (r.deliveries or r.refusals) and not r.broken]
        fired.sort(key=lambda rule: -len(rule.deliveries) - len(rule.refusals))
        _heading("Lessons at work", fired[:MOST_LESSONS], fired, output)
        for rule in fired[:MOST_LESSONS]:
            _show_rule(rule, output, in_full=False)
    files = sorted(
        review.files, key=lambda file: (not file.is_loaded, -(file.cost.usd_a_month or 0))
    )
    unloaded = [file for file in files[MOST_FILES:] if not file.is_loaded]
    listed = files if in_full else [*files[:MOST_FILES], *unloaded[:1]]
    _heading("Files", listed, files, output)
    for file in listed:
        _show_file(file, output, in_full=in_full)
    output.say()
    output.paragraph(f"{review.total} {review.month}")
    if unsigned := review.unsigned:
        output.paragraph(
            f"{count_of(unsigned, 'rule')} cannot be checked without a signature:"
            " `reflect-build rules --draft` drafts them, and `prevents FILE:LINE` adds one."
        )
    if not in_full:
        output.say("`reflect-build rules --all` lists every rule.")


def _heading(title: str, shown: Sequence[object], every: Sequence[object], output: Output) -> None:
    if every:
        output.say()
        part = f" (first {len(shown)} of {len(every):,})" if len(shown) < len(every) else ""
        output.say(title + part, bold=True)


def _show_rule(rule: Rule, output: Output, *, in_full: bool) -> None:
    name = f"  {rule.name}  "
    if in_full:
        cost = f" ({rule.cost})" * rule.is_unchecked
        words = shorten(rule.gist, 100 if rule.is_unchecked else 300)
        output.say("\n".join(output.wrapped(name + words + cost, "  ", _INDENT)))
    else:
        output.say(name + shorten(rule.gist, max(20, output.width - len(name))))
    if rule.is_unchecked:
        return
    why = rule.why[0].upper() + rule.why[1:] + " (heuristic)" * rule.heuristic
    output.paragraph(f"{why}. {rule.cost}." if in_full or rule.lesson else f"{why}.", _INDENT)
    for signature in rule.signatures or rule.guessed if in_full else ():
        output.paragraph(f"{'signature' if rule.signatures else 'read as'}: `{signature}`", _INDENT)
    kinds = {"broken": rule.broken, "refused": rule.refusals, "recalled": rule.deliveries}
    for label, turns in kinds.items() if in_full else [("latest", rule.broken[:1])]:
        for turn in turns[:MOST_TURNS]:
            output.say(_INDENT + shorten(f"{label}: {_turn(turn)}", output.width - len(_INDENT)))
    if rule.guard:
        output.paragraph(f"A guard {rule.guard.replay}:", _INDENT)
        output.say(f"{_INDENT}  {rule.guard.command}")


def _turn(turn: Occurrence) -> str:
    day = local_time(turn.started, "%d %b")
    return f"{day}, session {short_id(turn.session)} line {turn.line}: {turn.quote}"


def _show_file(file: RuleFile, output: Output, *, in_full: bool) -> None:
    if not file.is_loaded:
        output.say("\n".join(output.wrapped(f"{file.file}: {file.loading}", "  ", _INDENT)))
        return
    text = f"{file.file}: {file.cost}, {count_of(file.rules, 'rule')} ({file.loading})"
    output.say("\n".join(output.wrapped(text, "  ", _INDENT)))
    if in_full:
        other = f"{file.other_tokens:,} of its tokens are not rules"
        output.paragraph(f"{other}. Cost: {file.cost.derivation}.", _INDENT)
