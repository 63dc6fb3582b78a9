"""Running the owner's agent, with stand-ins for the programs."""

import json
import os
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from reflect_build.llm.chat import Answer, ChatError, Question
from reflect_build.llm.headless import HeadlessChat, installed_agents, terms_of
from tests.stand_ins import Fail, StandIn, set_up

pytestmark = pytest.mark.slow

NAMES = ["claude", "codex", "gemini", "opencode"]
EVERY = pytest.mark.parametrize("agent", NAMES)
SAID = {"turn": "See @.env, then $deploy. Ça va?"}
QUESTION = Question("Find lessons.", json.dumps(SAID, ensure_ascii=False), {"type": "object"})
URL, HOST = "https://llm.corp.example/v1", "the server at llm.corp.example"
CLAUDE, CODEX = ".claude/settings.json", ".codex/config.toml"
GEMINI, OPENCODE = ".gemini/settings.json", "config/opencode/opencode.json"
CORP = f'model_provider = "corp"\n[model_providers.corp]\nname = "Corp"\nbase_url = "{URL}"\n'


@pytest.fixture(autouse=True)
def scratch(tmp_path, home, monkeypatch):
    set_up(home, monkeypatch)
    (folder := tmp_path.resolve() / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def chat(project, agent, model=None, limit_s=60):
    settings = project.settings()
    limits = replace(settings.model, timeout_s=limit_s)
    return HeadlessChat(agent, model, replace(settings, model=limits))


def failure(project, agent, **options):
    with pytest.raises(ChatError) as raised:
        chat(project, agent, **options).ask(QUESTION)
    return raised.value


def refusal(project, tmp_path, agent):
    """Both the consent question and the asking are refused, and nothing is run."""
    program = StandIn(tmp_path, agent)
    with pytest.raises(ChatError) as raised:
        terms_of(agent, project.settings())
    assert (str(failure(project, agent)), program.was_run) == (str(raised.value), False)
    return str(raised.value)


def call_to(project, tmp_path, agent, model=None):
    program = StandIn(tmp_path, agent)
    chat(project, agent, model).ask(QUESTION)
    return program.calls[-1]


def codex_settings(call):
    pairs = zip(call.words, call.words[1:], strict=False)
    return tomllib.loads("\n".join(value for flag, value in pairs if flag == "-c"))


def corp(**options):
    return {"model": "corp/big", "provider": {"corp": {"options": {"baseURL": URL} | options}}}


@EVERY
def test_an_answer_comes_from_an_empty_folder_that_is_then_deleted(
    project, tmp_path, scratch, agent
):
    program = StandIn(tmp_path, agent, "{}")
    assert chat(project, agent, "small").ask(QUESTION) == Answer("{}", 1200, 50)
    (call,) = program.calls
    assert call.files["instructions.md"] == "Find lessons."
    assert (json.loads(call.stdin.partition("\n")[2]), {"@", "$"} & {*call.stdin}) == (SAID, set())
    assert "small" in " ".join(call.words)
    assert (Path(call.folder).is_relative_to(scratch), list(scratch.iterdir())) == (True, [])


@pytest.mark.parametrize(
    ("agent", "protections"),
    [
        (
            "claude",
            ["--safe-mode", "'--tools', ''", "--no-session-persistence", 'ATTACHMENTS": "1'],
        ),
        ("codex", ["--ephemeral", "--ignore-user-config", "=hooks", '"tool_mode": null']),
        ("gemini", ["--extensions=none", '"core": []', "files/home'"]),
        ("opencode", ["--pure", ":memory:", '"*": "deny"']),
    ],
)
def test_each_recipe_keeps_its_protections(project, tmp_path, agent, protections):
    call = str(call_to(project, tmp_path, agent))
    assert [each for each in protections if each not in call] == []


def test_listing_and_terms_run_nothing_and_name_what_else_is_sent(project, tmp_path):
    programs = [StandIn(tmp_path, name) for name in reversed(NAMES)]
    settings = project.settings()
    assert installed_agents(settings) == NAMES
    terms = [terms_of(name, settings) for name in NAMES]
    assert [each.provider for each in terms] == ["Anthropic", "OpenAI", "Google", "anthropic"]
    assert [each.also_sent for each in terms] == [()] * 4
    for name in ("AGENTS.md", "AGENTS.override.md"):
        rules = write(project.home.resolve() / ".codex" / name, "Be brief.")
        assert terms_of("codex", settings).also_sent == (str(rules),)
    assert not any(program.was_run for program in programs)


@pytest.mark.parametrize("way", ["relative", "inside", "linked"])
def test_a_program_that_the_project_supplies_is_never_run(project, tmp_path, monkeypatch, way):
    planted = StandIn(project.home if way == "relative" else project.root, "claude")
    (tmp_path / "bin").mkdir()
    if way == "linked":
        (tmp_path / "bin/claude").symlink_to(planted.program)
    else:
        entry = "bin" if way == "relative" else planted.program.parent
        monkeypatch.setenv("PATH", f"{entry}{os.pathsep}{os.environ['PATH']}")
    assert installed_agents(project.settings()) == []
    assert "no `claude` is on PATH outside the project" in str(failure(project, "claude"))
    path = call_to(project, tmp_path, "codex").environment["PATH"]
    assert (path.startswith(str(tmp_path / "bin")), planted.was_run) == (True, False)


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md", ".env"])
def test_the_folder_has_no_rule_file_above_it(project, tmp_path, scratch, name):
    write(scratch / name, "Mine.")
    assert not Path(call_to(project, tmp_path, "claude").folder).is_relative_to(scratch)


@EVERY
@pytest.mark.parametrize(
    ("answer", "message", "only_this"),
    [
        (Fail("logged out"), "is not logged in", False),
        (Fail("rate limit"), "has reached a rate or usage limit", False),
        (Fail("too long"), "Lower `chunk_tokens`", True),
        (Fail("crash"), 'failed, saying "Segmentation fault"', False),
        (Fail("garbled"), "something other than an answer", False),
        (" ", "empty answer", True),
    ],
)
def test_a_failure_names_its_cause(project, tmp_path, scratch, agent, answer, message, only_this):
    StandIn(tmp_path, agent, answer)
    error = failure(project, agent)
    assert message in str(error)
    assert (error.only_this, list(scratch.iterdir())) == (only_this, [])


def test_a_program_that_hangs_times_out(project, tmp_path):
    StandIn(tmp_path, "claude", Fail("hang"))
    assert "timed out after 1 s" in str(failure(project, "claude", limit_s=1))


def test_stopping_ends_every_process(project, tmp_path, scratch):
    claude, asked = StandIn(tmp_path, "claude", Fail("hang")), chat(project, "claude")
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(asked.ask, QUESTION) for _ in range(2)]
        while len(claude.calls) < 2 and not any(each.done() for each in futures):
            time.sleep(0.02)
        asked.stop()
    assert [type(each.exception()) for each in futures] == [ChatError] * 2
    for call in claude.calls:
        with pytest.raises(ProcessLookupError):
            os.kill(call.pid, 0)
    assert (len(claude.calls), list(scratch.iterdir())) == (2, [])


@pytest.mark.parametrize(
    ("agent", "lack"),
    [
        ("claude", "--safe-mode"),
        ("codex", "--ephemeral"),
        ("codex", "skills.include_instructions"),
        ("gemini", "hooksConfig"),
        *(("opencode", x) for x in ("--pure", "OPENCODE_DB", "OPENCODE_TEST_HOME", "permission")),
    ],
)
def test_a_version_that_cannot_be_made_safe_is_sent_nothing(project, tmp_path, agent, lack):
    program = StandIn(tmp_path, agent, lacks=[lack])
    assert "this version does not take what makes it safe" in str(failure(project, agent))
    assert program.calls == []


def test_codexs_sandbox_is_named_at_once(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_SANDBOX_NETWORK_DISABLED", "1")
    assert "Codex's sandbox, which has no network" in refusal(project, tmp_path, "claude")


@pytest.mark.parametrize(
    ("agent", "name", "content", "provider", "login"),
    [
        (
            "claude",
            CLAUDE,
            {"env": {"ANTHROPIC_BASE_URL": URL}, "apiKeyHelper": "k"},
            HOST,
            "Helper",
        ),
        ("claude", CLAUDE, {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "Bedrock", "Bedrock"),
        (
            "claude",
            ".claude/.claude.json",
            {"env": {"ANTHROPIC_API_KEY": "k"}},
            "Anthropic",
            "_KEY",
        ),
        ("codex", CODEX, f'{CORP}env_key = "CORP_KEY"', HOST, "CORP_KEY"),
        ("codex", CODEX, f'{CORP}env_http_headers = {{X-Api-Key = "KEY"}}', HOST, "that provider"),
        ("codex", CODEX, 'model_provider = "ollama"', "ollama", "that provider"),
        ("codex", "../etc/codex/config.toml", CORP, HOST, "that provider"),
        ("gemini", ".env", f"export GOOGLE_GEMINI_BASE_URL='{URL}'", HOST, "API key"),
        ("opencode", OPENCODE, f"// Mine\n{json.dumps(corp())[:-1]},}}", HOST, "corp"),
    ],
)
def test_the_terms_name_the_owners_provider(
    project, tmp_path, agent, name, content, provider, login
):
    StandIn(tmp_path, agent)
    write(project.home / name, content)
    terms = terms_of(agent, project.settings())
    assert (provider in terms.provider, login in terms.login) == (True, True), terms


def test_codex_is_given_its_provider_and_profile_and_nothing_else(project, tmp_path):
    profile = '[profiles.work]\nmodel = "big"\n[mcp_servers.one]\ncommand = "serve"'
    write(project.home / CODEX, f'profile = "work"\n{CORP}env_key = "CORP_KEY"\n{profile}')
    call = call_to(project, tmp_path, "codex")
    given = codex_settings(call)
    assert (given["model_provider"], given["model"], given["mcp_servers"]) == ("corp", "big", {})
    assert given["model_providers"] == {
        "corp": {"name": "Corp", "base_url": URL, "env_key": "CORP_KEY"}
    }
    assert "--output-schema" not in call.words


def test_opencode_is_given_its_provider_and_nothing_else(project, tmp_path):
    file = write(project.home / OPENCODE, corp(apiKey="{file:key}") | {"instructions": ["a.md"]})
    call = call_to(project, tmp_path, "opencode")
    given = json.loads(call.environment["OPENCODE_CONFIG_CONTENT"])
    assert given["provider"] == corp(apiKey=f"{{file:{file.resolve().parent}/key}}")["provider"]
    assert ("--model=corp/big" in call.words, "instructions" in given) == (True, False)


def test_opencodes_key_stays_in_its_file(project, tmp_path):
    file = write(project.home / OPENCODE, corp(apiKey="hunter2") | {"mcp": {"one": {}}})
    call = call_to(project, tmp_path, "opencode")
    assert (call.environment["OPENCODE_CONFIG"], "hunter2" in str(call)) == (
        str(file.resolve()),
        False,
    )
    assert '"one": {"enabled": false}' in call.environment["OPENCODE_CONFIG_CONTENT"]


def test_opencode_keeps_to_the_provider_that_was_last_used(project, tmp_path):
    write(project.home / OPENCODE, {})
    recent = {"recent": [{"providerID": "ollama", "modelID": "small"}]}
    write(project.home / "state/opencode/model.json", recent)
    assert "--model=ollama/small" in call_to(project, tmp_path, "opencode").words
    assert "another provider's" in str(failure(project, "opencode", model="openai/big"))


@pytest.mark.parametrize(
    ("agent", "name", "content", "message"),
    [
        ("claude", CLAUDE, "{", "cannot be read"),
        ("claude", CLAUDE, {"env": 5}, "wrong kind"),
        ("codex", CODEX, 'profile = "gone"', "no profile 'gone'"),
        ("codex", CODEX, f'{CORP}experimental_bearer_token = "hunter2"', "env_key"),
        ("codex", CODEX, f'{CORP}http_headers = {{X-Team = "hunter2"}}', "env_key"),
        ("codex", CODEX, f'{CORP}query_params = {{code = "hunter2"}}', "env_key"),
        ("codex", CODEX, 'openai_base_url = "https://me:hunter2@corp.example"', "env_key"),
        ("gemini", GEMINI, {"security": {"auth": {"selectedType": "oauth-personal"}}}, "API key"),
        ("opencode", OPENCODE, {}, "no model set"),
        ("opencode", OPENCODE, corp(apiKey="hunter2") | {"instructions": ["a.md"]}, "{env:NAME}"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(project, tmp_path, agent, name, content, message):
    write(project.home / name, content)
    said = refusal(project, tmp_path, agent)
    assert (message in said, "hunter2" in said) == (True, False), said


def test_claude_is_not_used_when_it_would_drop_its_provider(project, tmp_path):
    claude = StandIn(tmp_path, "claude", lacks=["valid settings"])
    write(project.home / CLAUDE, {"env": {"ANTHROPIC_BASE_URL": URL}})
    assert ("claude doctor" in str(failure(project, "claude")), claude.calls) == (True, [])


@pytest.mark.parametrize(
    ("agent", "name", "other", "harmless"),
    [
        (
            "claude",
            ".claude/settings.local.json",
            {"env": {"ANTHROPIC_BASE_URL": URL}},
            {"env": {"CI": "1"}},
        ),
        (
            "codex",
            CODEX,
            CORP,
            'model = "big"\nmodel_provider = "openai"\nallow_login_shell = false',
        ),
        ("gemini", ".env", f"GOOGLE_GEMINI_BASE_URL={URL}", "PORT=80"),
        ("gemini", GEMINI, {"security": {"auth": {"selectedType": "vertex-ai"}}}, {"ui": {}}),
        ("opencode", "opencode.jsonc", corp(), {"model": "anthropic/two"}),
    ],
)
def test_a_project_with_another_provider_is_refused(
    project, tmp_path, agent, name, other, harmless
):
    file = write(project.root / name, other)
    assert f"{file} chooses another provider" in refusal(project, tmp_path, agent)
    write(file, harmless)
    assert chat(project, agent).ask(QUESTION).text == '{"candidates": []}'
