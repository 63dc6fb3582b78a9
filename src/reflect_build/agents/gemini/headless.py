"""Gemini CLI, headless, and only on an API key: Google forbids other programs to use its login.

It always writes a transcript and sends the home's rules, so it is given a home of its own, with
links to where the owner's key may be.
"""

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
    succeeded,
)
from reflect_build.text.patterns.lazy import regex

_OLDEST = (0, 72)  # that was tried. Settings that a version does not know are ignored in silence
_ON_A_KEY = "gemini-api-key"
_SAFE: Json = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False},
    "general": {"maxAttempts": 2, "enableAutoUpdate": False},
    "security": {"auth": {"selectedType": _ON_A_KEY}},
}
_CARRIED = ("modelConfigs", "privacy")
_KEY_FILES = (".env", ".gemini/.env", ".gemini/gemini-credentials.json")
_URL, _KEY = "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"
_OTHER_LOGINS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")
_ASSIGNMENT = regex(r"""(?m)^\s*(?:export\s+)?(\w+)\s*[=:][ \t]*["'`]?([^\s"'`#]*)""")


class Headless(Recipe):
    login = "your Gemini API key"
    how_to_log_in = f"Check the key in {_KEY}"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        own = merged(
            settings_in(owner.home / "settings.json"),
            *(
                settings_in(providers.managed(name, "settings.json"))
                for name in ("gemini-cli", "GeminiCli")
            ),
        )
        variables = _variables_in(_dotenv(owner.home.parent)) | dict(owner.environment)
        if _route(own, variables)[0] != _ON_A_KEY:
            raise UnusableError(
                "was not used, because it is not on an API key, and Google forbids other programs"
                " to use its login. Choose an API key with /auth in Gemini CLI, or another --agent."
            )
        files = (folder / ".gemini/settings.json" for folder in owner.project_folders)
        providers.refuse_other_routes(own, files, lambda each: _route(each, variables))
        working = owner.project_folders[-1]
        if nearest := _dotenv(working, *working.parents):
            there = variables | _variables_in(nearest) | dict(owner.environment)
            if _route(own, there) != _route(own, variables):
                raise providers.other_route(nearest)
        self._carried = {key: own[key] for key in _CARRIED if key in own}
        if providers.without_secrets(self._carried) != self._carried:
            raise UnusableError(
                "was not used, because `modelConfigs` in its settings may hold a secret, which"
                " reflect-build will not copy. Choose another --agent."
            )
        self.provider = providers.named("Google", variables.get(_URL))
        model = owner.model or variables.get("GEMINI_MODEL") or at(own, "model", "name") or "auto"
        self._model = "flash" if model.startswith("auto") else model  # a router would read it too

    def check(self, room: Room) -> None:
        printed = succeeded(room.run("--version", variables=self._furnish(room))).stdout
        found = re.search(r"(\d+)\.(\d+)\.\d+", printed)
        if not found or (int(found[1]), int(found[2])) < _OLDEST:
            raise UnsafeVersionError("it is older than {}.{}".format(*_OLDEST))

    def _furnish(self, room: Room) -> dict[str, str]:
        home = room.beside / "home"
        room.file("home/.gemini/settings.json", json.dumps(self._carried | _SAFE))
        for name in _KEY_FILES:
            if (file := self.owner.home.parent / name).is_file():
                (home / name).symlink_to(file)
        return {
            **{name: "" for name in self.owner.environment if name.startswith("GEMINI_CLI_IDE_")},
            # A failed request is written out in full, to the temporary folder.
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(room.beside)),
            "GEMINI_CLI_HOME": str(home),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_SANDBOX": "false",
            "GEMINI_TELEMETRY_ENABLED": "false",
            "GEMINI_WRITE_SYSTEM_MD": "false",
        }

    def ask(self, room: Room, prompt: Prompt) -> Reply:
        system = {"GEMINI_SYSTEM_MD": room.file("instructions.md", prompt.instructions)}
        done = room.run(
            *("--extensions=none", "--allowed-mcp-server-names=none", "--output-format=json"),
            f"--model={self._model}",
            stdin=prompt.material,
            variables=self._furnish(room) | system,
        )
        if failure := at(_last_object(done.stderr), "error") if done.status else None:
            raise FailedError(f"{failure.get('code', '')} {failure.get('message', '')}")
        result = _last_object(succeeded(done).stdout)
        models = at(result, "stats", "models")
        if not result["response"] and models == {}:
            raise FailedError("It sent nothing, as when a prompt is too long.")
        used = [model.get("tokens", {}) for model in (models or {}).values()]
        sent = sum(each.get("prompt", 0) for each in used)
        written = sum(each.get("candidates", 0) + each.get("thoughts", 0) for each in used)
        return Reply(result["response"], sent or None, written or None)


def _route(settings: Json, variables: dict[str, str]) -> tuple[object, ...]:
    """The kind of login, then all else that decides where text goes."""
    is_other = any(variables.get(name) == "true" for name in _OTHER_LOGINS)
    implied = _ON_A_KEY if variables.get(_KEY) and not is_other else None
    chosen = at(settings, "security", "auth", "selectedType") or implied
    urls = re.findall(r'"baseUrl": "[^"]*"', json.dumps(settings.get("modelConfigs")))
    return chosen, variables.get(_URL), urls


def _dotenv(*folders: Path) -> Path | None:
    files = (folder / name for folder in folders for name in (".gemini/.env", ".env"))
    return next(filter(Path.is_file, files), None)


def _variables_in(dotenv: Path | None) -> dict[str, str]:
    """Those about the provider. Of the key, only that there is one."""
    pairs = _ASSIGNMENT.findall(providers.text_of(dotenv) if dotenv else "")
    wanted = (_URL, _KEY, "GEMINI_MODEL", *_OTHER_LOGINS)
    return {
        name: "set" if name == _KEY else value for name, value in pairs if name in wanted and value
    }


def _last_object(printed: str) -> Json:
    """It is indented, and may follow any number of warnings."""
    try:
        return dict(json.JSONDecoder().raw_decode(printed, printed.rfind("\n{") + 1)[0])
    except (ValueError, TypeError):
        return {}
