"""Who is asked, and whether the owner has agreed to it."""

import contextlib
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from reflect_build.accounts.billing import model_rates
from reflect_build.agents.table import HEADLESS
from reflect_build.llm.caller import CallerChat
from reflect_build.llm.chat import ChatError
from reflect_build.llm.command import CommandChat
from reflect_build.llm.consultant import Consultant
from reflect_build.llm.headless import HeadlessChat, Terms, installed_agents, terms_of
from reflect_build.llm.providers import provider_chat
from reflect_build.records.cards import Sessions
from reflect_build.records.problems import ReflectError, UsageError
from reflect_build.sessions.recaps import Recaps
from reflect_build.settings.consulting import AgentSettings, Reflector
from reflect_build.settings.files import UserFile, read_settings_file, save_reflector
from reflect_build.settings.resolve import Settings
from reflect_build.sweep.first_round import Panel
from reflect_build.sweep.horizon import Span
from reflect_build.sweep.reflectors.reflection import parts_of
from reflect_build.sweep.request import SweepRequest

_CALLERS_CHUNK_TOKENS = 6_000  # an agent cuts a command's output short at about 10,000


class Proposal(NamedTuple):
    """What the owner is asked to agree to."""

    agent: AgentSettings
    terms: Terms
    tokens: int | None  # that this run would send


Consent = Callable[[Proposal], bool | None]  # None: no answer was given


def proposal_for(settings: Settings, sessions: Sessions, tokens: int | None = None) -> Proposal:
    """The agent that was named, or else the usable one that held most of the sessions."""
    held = Counter(card.harness for card in sessions.cards)
    names = [settings.agent.name] if settings.agent.name else installed_agents(settings)
    refusals = []
    for name in sorted(names, key=lambda name: -held[name]):
        try:
            terms = terms_of(name, settings)
            agent = replace(settings.agent, name=name, provider=terms.provider)
            return Proposal(agent, terms, tokens)
        except ChatError as error:
            refusals.append(f"{HEADLESS[name].label} {error}")
    cause = " ".join(refusals) or f"none of {', '.join(HEADLESS)} is on PATH"
    raise ReflectError(cause, "`--reflector builtin` needs no agent.")


def tokens_to_sweep(settings: Settings, span: Span) -> int:
    size, recaps = settings.model.chunk_tokens, Recaps(settings.history)
    parts = parts_of(span.sessions, size, reviewed=span.reviewed, recaps=recaps)
    return sum(part.question.tokens for part in parts)


def with_consent_asked(
    settings: Settings, sessions: Sessions, tokens_to_send: Callable[[], int], consent: Consent
) -> Settings:
    """Once, and only if there is an agent to run and something to send it."""
    is_open = settings.reflector_from == "default" or _new_provider(settings)
    if not is_open or settings.offline or not installed_agents(settings):
        return settings
    tokens = min(tokens_to_send(), settings.model.max_tokens)
    try:
        proposal = proposal_for(settings, sessions, tokens)
    except ReflectError:
        return settings  # `reflect-build reflector agent`, which the preview names, says why
    if not tokens or (agrees := consent(proposal)) is None:
        return settings
    if not agrees and read_settings_file(settings.own_file, UserFile).reflector == "agent":
        return settings  # the yes to another agent or provider stands
    reflector: Reflector = "agent" if agrees else "builtin"
    save_reflector(settings.own_file, reflector, proposal.agent if agrees else AgentSettings())
    return replace(
        settings, reflector=reflector, reflector_from="own settings", agent=proposal.agent
    )


def panel_for(
    settings: Settings, sessions: Sessions, request: SweepRequest, announce: Callable[[str], None]
) -> Panel:
    if request.caller:
        return _caller(request.caller, settings)
    is_default = _is_standing(settings)
    absence = _why_absent(settings) if is_default else ""
    kinds = (settings.reflector, settings.critic or settings.reflector)
    # With a nonce, an agent has reflected already, and is waiting for us.
    if absence or (is_default and request.nonce is not None):
        kinds = ("builtin", "builtin" if kinds[1] == "agent" else kinds[1])
    asked = {kind: _consultant(kind, settings, sessions, announce) for kind in set(kinds)}
    return Panel(
        asked[kinds[0]], asked[kinds[1]], is_default, absence="" if request.nonce else absence
    )


def reflector_for(
    settings: Settings, sessions: Sessions, announce: Callable[[str], None]
) -> Consultant | None:
    """For a request that only a model can answer."""
    if _is_standing(settings) and (absence := _why_absent(settings)):
        raise ReflectError(f"your agent was not asked: {absence}", "Nothing was sent.")
    return _consultant(settings.reflector, settings, sessions, announce)


def _consultant(
    kind: Reflector, settings: Settings, sessions: Sessions, announce: Callable[[str], None]
) -> Consultant | None:
    model = settings.model
    if kind == "agent":
        if settings.offline:
            raise UsageError("an agent needs the network", "Leave out --offline, or the agent.")
        agent = settings.agent if settings.agent.name else proposal_for(settings, sessions).agent
        chat = HeadlessChat(agent.name or "", agent.model, settings)
        return Consultant(chat, settings, announce, identity=agent.model)
    if kind == "command":
        if not settings.command:
            raise UsageError("no command is set", "Pass --command, or set it in your own settings.")
        command = CommandChat(settings.command, model.timeout_s)
        return Consultant(command, settings, announce, identity=settings.command)
    if kind == "model":
        if not model.name:
            raise UsageError("no model is set", "Pass --model, or set it in your own settings.")
        if settings.offline and not model.is_local:
            raise UsageError(
                "--offline allows only a model on this machine", "Pass its --endpoint."
            )
        return Consultant(
            provider_chat(model),
            settings,
            announce,
            identity=model.endpoint,
            rates=model_rates(settings),
            at_once=1 if model.is_local else 4,  # a local server queues the rest, which time out
        )
    return None


def _caller(chat: CallerChat, settings: Settings) -> Panel:
    limits = replace(settings.model, chunk_tokens=_CALLERS_CHUNK_TOKENS)
    caller = Consultant(chat, replace(settings, model=limits), lambda _: None, at_once=1)
    return Panel(caller, caller, caller=chat)


def _is_standing(settings: Settings) -> bool:
    return settings.reflector == "agent" and settings.reflector_from == "own settings"


def _new_provider(settings: Settings) -> str:
    """Where the agent would now send the text, if that is not where the owner agreed to."""
    agent = settings.agent
    if _is_standing(settings) and agent.name and agent.provider:
        with contextlib.suppress(ChatError):  # asking it will say why it cannot be used
            if (provider := terms_of(agent.name, settings).provider) != agent.provider:
                return provider
    return ""


def _why_absent(settings: Settings) -> str:
    if settings.offline:
        return "this run is offline"
    if provider := _new_provider(settings):
        return f"it now uses {provider}. `reflect-build reflector agent` agrees to that"
    return "" if settings.agent.name or installed_agents(settings) else "none is on PATH"
