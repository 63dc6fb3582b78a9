"""OpenCode, headless. It is given an empty settings folder, and the owner's provider alone."""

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
from reflect_build.text.patterns.lazy import regex

_AGENT = "reflect-build"
_NAMES = ("opencode.json", "opencode.jsonc")
_SAFE: Json = {
    "share": "disabled",
    "snapshot": False,
    "autoupdate": False,
    "compaction": {"auto": False},  # else too long a prompt is sent again, to be summarised
}
_VARIABLES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_CONFIG_DIR": "",
    "OPENCODE_PERMISSION": "",
    "OPENCODE_AUTO_SHARE": "",
}
_LISTS = ("enabled_providers", "disabled_providers")
_RELATIVE_FILE = regex(r"\{file:(?![~/]|\w:)")


class Headless(Recipe):
    how_to_log_in = "Run `opencode auth login`"

    def __init__(self, owner: Owner) -> None:
        super().__init__(owner)
        layers = _own_settings(owner)
        own = merged(*layers.values())
        names = (*_NAMES, *(f".opencode/{name}" for name in _NAMES))
        files = (folder / name for folder in owner.project_folders for name in names)
        providers.refuse_other_routes(own, files, self._route)
        name, _, model = self._usual_model(own).partition("/")
        if not model:  # it would pick one itself, perhaps a free one that keeps what it is sent
            raise UnusableError(
                "was not used, because it has no model set, so its provider is unknown. Set"
                f" `model` in {owner.home / _NAMES[0]}."
            )
        if owner.model and "/" in owner.model and not owner.model.startswith(f"{name}/"):
            raise UnusableError(
                f"was not used, because it is set up for {name}, and {owner.model} is another"
                f" provider's. Choose a model that starts with {name}/."
            )
        self._model = f"{name}/{(owner.model or model).removeprefix(f'{name}/')}"
        entry = at(own, "provider", name) or {}
        self._carried = {key: own[key] for key in _LISTS if key in own}
        self._carried["provider"] = {name: providers.without_secrets(entry)} if entry else {}
        self._secret_file = self._file_with_secret(layers, name)
        url = str(at(entry, "options", "baseURL") or entry.get("api") or "")
        url = re.sub(r"\{env:(\w+)\}", lambda found: owner.environment.get(found[1], ""), url)
        variable = f"{name.upper()}_BASE_URL"
        self.provider = providers.named(name, url or owner.environment.get(variable))
        self.login = f"the key or login that it has for {name}"

    def _usual_model(self, settings: Json) -> str:
        agent = settings.get("default_agent", "build")
        if model := at(settings, "agent", agent, "model") or settings.get("model"):
            return str(model)
        state = self.owner.environment.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        recent = settings_in(Path(state, "opencode/model.json")).get("recent")
        return f"{recent[0]['providerID']}/{recent[0]['modelID']}" if recent else ""

    def _route(self, settings: Json) -> object:
        name = self._usual_model(settings).partition("/")[0]
        enabled, disabled = (settings.get(key) for key in _LISTS)
        is_allowed = name in (enabled or [name]) and name not in (disabled or ())
        return name, at(settings, "provider", name), is_allowed

    def _file_with_secret(self, layers: dict[Path, Json], name: str) -> str:
        """A key that is written out is never copied: OpenCode is pointed at its file."""
        entries = {file: at(each, "provider", name) or {} for file, each in layers.items()}
        files = [
            file for file, entry in entries.items() if providers.without_secrets(entry) != entry
        ]
        if not files:
            return ""
        settings = layers[files[0]]
        adds_text = any(settings.get(key) for key in ("instructions", "references", "reference"))
        if len(files) > 1 or adds_text or not files[0].is_absolute():
            raise UnusableError(
                f"was not used, because {files[0]} holds a secret, which reflect-build will not"
                " copy, and cannot be loaded whole. Put the secret in a variable, and write"
                " {env:NAME} in its place."
            )
        self._carried["mcp"] = {server: {"enabled": False} for server in settings.get("mcp", ())}
        return str(files[0])

    def _variables(self, room: Room, instructions: str) -> dict[str, str]:
        prompt = f"{{file:{Path(room.file('instructions.md', instructions)).as_posix()}}}"
        agent = {"mode": "primary", "prompt": prompt, "permission": {"*": "deny"}}
        return _VARIABLES | {
            "XDG_CONFIG_HOME": str(room.beside),
            "OPENCODE_TEST_HOME": str(room.beside),  # the only way to leave out ~/.opencode
            "OPENCODE_CONFIG": self._secret_file,
            "OPENCODE_CONFIG_CONTENT": json.dumps(
                self._carried | _SAFE | {"agent": {_AGENT: agent}}
            ),
        }

    def check(self, room: Room) -> None:
        """Variables and settings that it does not know are ignored, so ask what came of them."""
        variables = self._variables(room, "None.")

        def printed(*words: str) -> str:
            done = room.run(*words, "--pure", variables=variables)
            if done.status and "--pure" not in "".join(room.run("run", "--help")[1:]):
                raise UnsafeVersionError("it has no --pure")
            return succeeded(done).stdout

        paths = dict(re.findall(r"(?m)^(\w+) +(.+)", printed("debug", "paths")))
        if not all(
            Path(paths.get(key, "")).is_relative_to(room.beside) for key in ("home", "config")
        ):
            raise UnsafeVersionError("it would load your own rules and tools")
        if printed("db", "path").strip() != ":memory:":
            raise UnsafeVersionError("it would keep a transcript")
        if any(json.loads(printed("debug", "agent", _AGENT))["tools"].values()):
            raise UnsafeVersionError("it would offer tools")

    def ask(self, room: Room, prompt: Prompt) -> Reply:
        done = room.run(
            *("run", "--pure", f"--agent={_AGENT}", "--title=reflect-build", "--format=json"),
            # It may retry until it is stopped, and then only its log says why.
            *(f"--model={self._model}", "--print-logs", "--log-level=ERROR"),
            stdin=prompt.material,
            variables=self._variables(room, prompt.instructions),
        )
        events = objects_in(done.stdout)
        last = {event.get("type"): event for event in events}
        if failure := at(last.get("error"), "error"):
            causes = (
                failure.get("name"),
                at(failure, "data", "statusCode"),
                at(failure, "data", "message"),
            )
            logged = done.stderr if causes[0] == "UnknownError" else ""
            raise FailedError(" ".join(str(cause) for cause in (*causes, logged) if cause))
        succeeded(done)
        end = last["step_finish"]["part"]
        tokens = end.get("tokens") or {}
        sent = tokens.get("input", 0) + sum(tokens.get("cache", {}).values())
        written = tokens.get("output", 0) + tokens.get("reasoning", 0)
        text = "".join(event["part"]["text"] for event in events if event.get("type") == "text")
        return Reply(text, sent or None, written or None, end.get("reason") == "length")


def _own_settings(owner: Owner) -> dict[Path, Json]:
    """By where each is from, in the order that OpenCode merges them."""
    file, folder = (owner.environment.get(f"OPENCODE_CONFIG{end}") for end in ("", "_DIR"))
    folders = (Path.home() / ".opencode", *([Path(folder).absolute()] if folder else ()))
    files = (
        *(owner.home / name for name in ("config.json", *_NAMES)),
        *([Path(file).absolute()] if file else ()),
        *(each / name for each in folders for name in _NAMES),
        *(providers.managed("opencode", name) for name in _NAMES),
    )
    texts = {
        # A reference is relative to the file that holds it.
        file: f"{{file:{file.parent.as_posix()}/".join(
            _RELATIVE_FILE.split(providers.text_of(file))
        )
        for file in files
    }
    texts[Path("OPENCODE_CONFIG_CONTENT")] = owner.environment.get("OPENCODE_CONFIG_CONTENT", "")
    return {source: providers.parsed(text, source) for source, text in texts.items()}
