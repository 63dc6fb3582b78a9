"""Codex, headless. It ignores the owner's settings, so those about the provider are passed on."""

import json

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
from reflect_build.text.patterns.lazy import regex

_SWITCHES = (
    "--json",
    "--ephemeral",
    "--ignore-user-config",
    "--skip-git-repo-check",
    "--sandbox=read-only",
)
_FEATURES_OFF = (
    "shell_tool",
    "hooks",
    "plugins",
    "apps",
    "goals",
    "view_image",
    "image_generation",
    "memories",
)
_SAFE = {
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
    "approval_policy": "never",
    "notify": [],
    "skills.include_instructions": False,
    "include_environment_context": False,
    "agents.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
}
# Flags cannot remove the tools that a model's entry in the catalogue gives it.
_NO_TOOLS: Json = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_ROUTING = regex(
    r"(?!mcp_|allow_).*(provider|base_url|gateway|auth|login|residency|workspace_id|proxy)"
)
_PREFERENCES = ("model", "model_reasoning_effort", "model_context_window", "analytics")


class Headless(Recipe):
    how_to_log_in = "Run `codex login`"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        file = owner.home / "config.toml"
        system = settings_in(providers.managed("codex", "config.toml"))
        own = merged(system, settings_in(file))
        files = (folder / ".codex/config.toml" for folder in owner.project_folders)
        providers.refuse_other_routes(own, files, lambda each: _route(self._profiled(each)))
        own = self._profiled(own)
        self._servers = dict(system.get("mcp_servers", {}))  # which the flag does not ignore
        self._carried = _route(own) | {key: own[key] for key in _PREFERENCES if key in own}
        self._carried |= {"model": owner.model} if owner.model else {}
        name = self._carried["model_provider"]
        if "model_provider" not in own:  # an administrator's choice must still hold
            del self._carried["model_provider"]
        entry = at(own, "model_providers", name) or {}
        if name == "openai" and (url := owner.environment.get("OPENAI_BASE_URL")):
            self._carried.setdefault("openai_base_url", url)  # since some versions ignore it
        has_query = set(entry.get("query_params", ())) - {"api-version"}
        if has_query or providers.without_secrets(self._carried) != self._carried:
            raise UnusableError(
                f"was not used, because its provider in {file} may hold a secret, which"
                " reflect-build will not pass on. Put it in a variable, and name that with"
                " `env_key` or `env_http_headers`."
            )
        url = self._carried.get("openai_base_url") if name == "openai" else entry.get("base_url")
        self.provider = providers.named("OpenAI" if name == "openai" else str(name), url)
        self._is_openai = name == "openai"
        if key := entry.get("env_key"):
            self.login, self.how_to_log_in = f"the key in {key}", f"Check the key in {key}"
        elif not self._is_openai and not entry.get("requires_openai_auth"):
            self.login = "whatever login its settings give that provider"
        elif owner.environment.get("CODEX_API_KEY"):
            self.login = "the key in CODEX_API_KEY"
        else:
            self.login = "the account that it is signed in to, which may be your ChatGPT plan"
        rules = (owner.home / name for name in ("AGENTS.override.md", "AGENTS.md"))
        self.also_sent = tuple(path for path in rules if providers.text_of(path).strip())[:1]

    def _profiled(self, settings: Json) -> Json:
        if not (name := settings.get("profile")):
            return settings
        file = self.owner.home / f"{name}.config.toml"
        if (inline := at(settings, "profiles", name)) is None and not file.is_file():
            raise UnusableError(f"was not used, because it has no profile {name!r}. Correct that.")
        return merged(settings, inline or {}, settings_in(file))

    def check(self, room: Room) -> None:
        listed = room.run("debug", "models")
        listed = room.run("debug", "models", "--bundled") if listed.status else listed
        try:
            models = [model | _NO_TOOLS for model in json.loads(listed.stdout)["models"]]
        except (ValueError, KeyError, TypeError) as error:
            raise UnsafeVersionError("`codex debug models` lists no models") from error
        self._catalogue = json.dumps({"models": models})
        # Only --strict-config reports a setting that would be ignored. With no prompt, it stops.
        said = room.run("exec", "--strict-config", *self._safe_words(room, "None."), "-").stderr
        if "No prompt provided" not in said:
            lines = said.strip().splitlines() or ["it does not check its settings"]
            raise UnsafeVersionError(next((x for x in lines if "error" in x.lower()), lines[-1]))

    def _safe_words(self, room: Room, instructions: str) -> list[str]:
        settings = _SAFE | {
            "mcp_servers": {name: {"enabled": False} for name in self._servers},
            "model_instructions_file": room.file("instructions.md", instructions),
            "model_catalog_json": room.file("models.json", self._catalogue),
        }
        features = (f"--disable={feature}" for feature in _FEATURES_OFF)
        return [*_SWITCHES, *features, *_overrides(settings)]

    def ask(self, room: Room, prompt: Prompt) -> Reply:
        words = [*_overrides(self._carried), *self._safe_words(room, prompt.instructions)]
        words += ["-c", "features.incremental_tools=false"]  # else the instructions go twice
        if self._is_openai and prompt.schema:  # other providers may refuse one
            words += ["--output-schema", room.file("schema.json", json.dumps(prompt.schema))]
        done = room.run("exec", *words, "-", stdin=prompt.material)
        events = objects_in(done.stdout)
        last = {event.get("type"): event for event in events}
        if failure := at(last.get("turn.failed"), "error", "message"):
            raise FailedError(failure)
        succeeded(done)
        usage = last["turn.completed"].get("usage") or {}
        said = [e["item"]["text"] for e in events if at(e, "item", "type") == "agent_message"]
        return Reply("".join(said[-1:]), usage.get("input_tokens"), usage.get("output_tokens"))


def _route(settings: Json) -> Json:
    """All that decides where text goes, and on whose account."""
    name = settings.get("model_provider", "openai")
    entry = at(settings, "model_providers", name)
    features = (settings.get("features") or {}).items()
    return (
        {key: value for key, value in settings.items() if _ROUTING.match(key)}
        | {f"features.{key}": value for key, value in features if _ROUTING.match(key)}
        | {"model_provider": name, "model_providers": {name: entry} if entry else {}}
    )


def _overrides(settings: Json) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{_toml(key)}={_toml(each)}' for key, each in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)
