"""Text that every request carried: rule files, tool listings and the rest of the prefix."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reflect_build.accounts.calls import relative_to
from reflect_build.accounts.waste.context import PREFIX_TOKENS, Context, Remedy, net_of
from reflect_build.accounts.waste.rows import WasteRow
from reflect_build.records.session import Call, Load
from reflect_build.records.usage import Request
from reflect_build.text.plain import count_of, shorten

FROM_RESPONSES = 10
CHARACTERS_PER_TOKEN = 4
LISTED_FROM_TOKENS = 1_000
SHORT_RULES_TOKENS = 2_500  # about 200 lines


class _Standing(NamedTuple):
    loads: list[Load]
    tokens: int
    requests: list[Request]  # those after the one that wrote it to the cache
    start: int  # in the prompt


def rules_and_tools(context: Context) -> Iterator[WasteRow]:
    for each in _standing(context):
        span = each.start, each.start + each.tokens
        if context.price(each.requests, *span).responses >= FROM_RESPONSES:
            yield _row(context, each)


def _standing(context: Context) -> Iterator[_Standing]:
    """The servers that were listed together and never called count as one."""
    ledger = context.ledger
    servers = {load.name for load in ledger.thread.loads if load.kind == "server"}
    threads = ledger.session.threads if servers else ()
    tools = {call.tool for thread in threads for call in thread.only(Call)}
    called = {name for name in servers if any(t.startswith(f"mcp__{name}__") for t in tools)}
    done = 0
    for stretch in context.stretches:
        groups = defaultdict(list)
        for load in ledger.thread.loads:
            if done < load.line < stretch[-1].line and not (
                load.kind == "server" and load.name in called
            ):
                n = next(n for n, request in enumerate(stretch) if request.line > load.line)
                groups[n, load.kind, load.name if load.kind == "rules" else ""].append(load)
        done = stretch[-1].line
        ends = {n: stretch[n - 1].tokens.prompt if n else 0 for n, _, _ in groups}
        for (n, _, _), loads in groups.items():
            tokens = sum(load.characters for load in loads) // CHARACTERS_PER_TOKEN
            if LISTED_FROM_TOKENS <= tokens <= stretch[n].tokens.prompt - ends[n]:
                yield _Standing(loads, tokens, stretch[n + 1 :], ends[n])
                ends[n] += tokens


def _row(context: Context, each: _Standing) -> WasteRow:
    load, ledger = each.loads[0], context.ledger
    carried = context.take(each.requests, each.start, each.start + each.tokens)
    derivation, remedy_usd = carried.derivation, None
    if load.kind == "server":
        names = sorted({load.name for load in each.loads})
        subject = (
            f"The listing of {count_of(len(names), 'MCP server')} that this session never called"
            f" ({shorten(', '.join(names), 100)})"
        )
        fix, remedy_usd = "Turn off the MCP servers that this project does not use.", 0.0
    elif load.kind == "skills":
        subject, fix = "The list of skills", "Removing skills that you never use lowers it."
    else:
        subject = f"The rule file {relative_to(load.name, ledger.session.project)}"
        fix = "A cost of having rules."
        if each.tokens > SHORT_RULES_TOKENS:
            share = f"{SHORT_RULES_TOKENS:,} of its {each.tokens:,} tokens"
            remedy = Remedy(carried.usd * SHORT_RULES_TOKENS / each.tokens, share)
            derivation = net_of(carried.usd, derivation, remedy, "a shorter file")
            fix = "Cut long rule files to about 200 lines; move the rest to pages read on demand."
            remedy_usd = remedy.usd
    characters = sum(load.characters for load in each.loads)
    return WasteRow(
        cause="rule file" if load.kind == "rules" else "tool listing",
        what=f"{subject}, about {each.tokens:,} tokens, stayed in the context for"
        f" {count_of(len(each.requests), 'more response')}",
        kind="structural" if remedy_usd is None else "arguable",
        usd=carried.usd,
        remedy_usd=remedy_usd,
        derivation=f"{characters:,} characters ÷ {CHARACTERS_PER_TOKEN}; {derivation}",
        fix=fix,
        lands="accepted" if remedy_usd is None else "to-do",
        evidence=(ledger.place(load.line),),
    )


def fixed_prefix(context: Context) -> Iterator[WasteRow]:
    ledger, requests, size = context.ledger, context.requests, context.smallest
    if ledger.thread.kind != "main" or len(requests) < FROM_RESPONSES or ledger.session.replayed:
        return
    starts_here = any(turn.line <= requests[0].line for turn in ledger.session.turns)
    if size not in PREFIX_TOKENS or not starts_here:
        return
    carried = context.take(requests[1:], 0, size)
    if carried.responses:
        yield WasteRow(
            cause="fixed prefix",
            what=f"Every request carried at least {size:,} tokens: system text, tools, rules and"
            " what opened the conversation",
            kind="structural",
            usd=carried.usd,
            derivation=f"the smallest prompt, read again: {carried.derivation}",
            fix="A cost of the shape. Fewer tools and shorter rules lower it.",
            lands="accepted",
            evidence=(ledger.place(requests[0].line),),
        )
