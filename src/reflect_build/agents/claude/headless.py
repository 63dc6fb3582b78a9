"""Claude Code, headless. Safe mode keeps the owner's provider, login and model."""

import json
import re
from pathlib import Path

from reflect_build.agents import providers
from reflect_build.agents.providers import at, merged, settings_in
from reflect_build.agents.recipes import (
    FailedError,
    Json,
    Owner,
    Prompt,
    Recipe,
    Reply,
    Room,
    UnsafeVersionError,
    UnusableError,
    objects_in,
    succeeded,
)

_SWITCHES = (
    "--safe-mode",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # else `@path` is inlined, whatever the flags
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
    "CLAUDE_CODE_FORCE_SESSION_PERSISTENCE": "0",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "OTEL_LOG_USER_PROMPTS": "0",
}
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Anthropic on AWS",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Anthropic on Google Cloud",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "CLAUDE_CODE_USE_GATEWAY": "your gateway",
}
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
_ROUTING = re.compile(r"ANTHROPIC_\w*(URL|SOCKET|RESOURCE|PROFILE|PROJECT_ID)|AWS_(PROFILE|REGION)")


class Headless(Recipe):
    how_to_log_in = "Run `claude auth login`"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        is_moved = owner.environment.get("CLAUDE_CONFIG_DIR")
        state = (owner.home if is_moved else Path.home()) / ".claude.json"
        self._file = owner.home / "settings.json"
        own = merged(
            {"env": dict(owner.environment)},
            {"env": settings_in(state).get("env") or {}},
            settings_in(self._file),
            *(
                settings_in(providers.managed(name, "managed-settings.json"))
                for name in ("claude-code", "ClaudeCode")
            ),
        )
        names = (".claude/settings.json", ".claude/settings.local.json")
        files = (folder / name for folder in owner.project_folders for name in names)
        providers.refuse_other_routes(own, files, _route)
        route = _route(own)
        cloud = next((label for name, label in _CLOUDS.items() if name in route), None)
        urls = (url for name, url in route.items() if name.endswith("URL"))
        url = next((url for url in urls if not cloud or url != route.get("ANTHROPIC_BASE_URL")), "")
        self.provider = providers.named(cloud or "Anthropic", url)
        logins = (
            *([f"your credentials for {cloud}"] if cloud else ()),
            *(f"the key in {name}" for name in _KEYS if name in route),
            *(["the key from your apiKeyHelper"] if "apiKeyHelper" in route else ()),
            "the account that it is signed in to, which may be your subscription",
        )
        self.login = logins[0]

    def check(self, room: Room) -> None:
        known = succeeded(room.run("--help")).stdout
        if missing := [flag for flag in (*_SWITCHES, "--tools") if flag not in known]:
            raise UnsafeVersionError(f"it has no {', '.join(missing)}")
        # With -p, settings that hold any mistake are dropped in silence, provider and all.
        if _route(settings_in(self._file)):
            mistakes = room.run("doctor").stdout.partition("Invalid settings")[2]
            if self._file.name in mistakes:
                raise UnusableError(
                    f"was not used, because it would ignore the provider in {self._file}, which"
                    " holds a mistake. Run `claude doctor` to see it."
                )

    def ask(self, room: Room, prompt: Prompt) -> Reply:
        # The owner's `env` setting beats the environment, but not these settings.
        settings = json.dumps({"env": _VARIABLES, "disableAllHooks": True})
        done = room.run(
            *("-p", *_SWITCHES, "--tools", "", "--output-format", "json"),
            *("--settings", room.file("settings.json", settings)),
            *("--system-prompt-file", room.file("instructions.md", prompt.instructions)),
            *([f"--model={self.owner.model}"] if self.owner.model else ()),
            stdin=prompt.material,
            variables=_VARIABLES,
        )
        result = _result_in(done.stdout)
        if result.get("is_error"):
            causes = ("api_error_status", "api_error", "result", "errors")
            raise FailedError(" ".join(str(result[key]) for key in causes if result.get(key)))
        succeeded(done)
        usage = result.get("usage") or {}
        sent = sum(count or 0 for key, count in usage.items() if key.endswith("input_tokens"))
        is_cut = result.get("stop_reason") == "max_tokens"
        return Reply(result["result"], sent or None, usage.get("output_tokens"), is_cut)


def _result_in(printed: str) -> Json:
    """With the owner's `verbose` setting, every message is printed, in one list."""
    is_list = printed.startswith("[")
    return ((json.loads(printed) if is_list else objects_in(printed)) or [{}])[-1]


def _route(settings: Json) -> Json:
    """All that decides where text goes, and on whose account."""
    variables = at(settings, "env") or {}
    chosen = {
        name: str(value)
        for name, value in variables.items()
        if name in _CLOUDS or name in _KEYS or _ROUTING.fullmatch(name)
    }
    chosen["apiKeyHelper"] = settings.get("apiKeyHelper") or ""
    return {
        name: value for name, value in chosen.items() if value.lower() not in ("", "0", "false")
    }
