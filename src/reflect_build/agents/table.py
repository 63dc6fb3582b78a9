"""One row for each agent. Only the standard library is loaded, so that asking costs little."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from reflect_build.agents.files import Reader
    from reflect_build.agents.recipes import Recipe


# With no `name`, Claude Code and Codex go by the folder's. Gemini CLI and OpenCode, which look in
# the same folders and would offer the skill to their model unasked, pass it over.
_SKILL = """\
---
description: Propose what this session taught for the wiki. Only when the owner asks by name.
{}---

BODY"""
# Approving stays outside the allowed tools, so Claude Code asks before `apply`.
_CLAUDE_FIELDS = """\
argument-hint: "[--backlog] [--all] [--full] [--no-critic]"
disable-model-invocation: true
allowed-tools: Bash(reflect-build nonce), Bash(reflect-build reflect:*), Bash(reflect-build why:*)
"""
_CODEX_POLICY = "policy:\n  allow_implicit_invocation: false\n"
_GEMINI_COMMAND = """\
description = "Propose what this session taught for the wiki"
prompt = '''
BODY'''
"""
# OpenCode stores this as the prompt, and its reader takes the first line for what was typed.
_OPENCODE_COMMAND = """\
---
description: Propose what this session taught for the wiki
---

/reflect $ARGUMENTS

BODY"""


_imported = cache(import_module)  # a reader is asked for once for each of thousands of files


class Skill(NamedTuple):
    command: str  # what the owner types
    files: tuple[tuple[str, str], ...]  # each path in the project, and its text around BODY


class Agent(NamedTuple):
    name: str  # stored in digests and their names, so it never changes and has no hyphen
    label: str
    module: str  # its `Reader`
    home_variable: str
    home_default: str
    home_below: str = ""  # if those two name the home's parent
    data_home: tuple[str, str] | None = None  # a variable and default for transcripts, if apart
    store: str = ""  # the module of its `Store`, if its sessions share a file
    file_name: str = ""  # a pattern, if its transcripts' names give them away
    has_header: bool = True  # without one, another agent's transcript can pass for its own
    other_files: tuple[str, ...] = ()  # kept among its transcripts, and skipped in silence
    retention: tuple[str, int] | None = None  # the setting that deletes them, and its default
    deletes_on_rewind: bool = False  # the turns that were taken back leave its transcript
    rule_files: tuple[str, ...] = ()
    fallback_rule_file: str = ""  # loaded from a folder that has none of those
    has_imports: bool = False  # `@path` in a rule file loads that file too
    loads_on_reading: bool = True  # a subfolder's rules; otherwise only if it was started there
    most_rule_bytes: int = 0  # the rest of a rule file is cut off
    rule_file_setting: str = ""  # the settings that can name other rule files
    rule_lists: tuple[str, ...] = ()  # settings whose `instructions` name further rule files
    project_files: tuple[str, ...] = ()  # that show a project uses it
    own_rules: tuple[str, ...] = ()  # patterns in its home, for every project
    borrows_own_rules: tuple[str, str] | None = None  # if it has none: another agent, and its file
    memory: str = ""  # a pattern in its home, where `*` is a project's path with hyphens
    project_marker: str = ""  # unless this file in that folder gives the path
    rule_folders: tuple[str, ...] = ()
    skill_folders: tuple[str, ...] = ()  # of whatever loads only when it is used
    our_skill: Skill | None = None
    headless: str = ""  # the module of its `Recipe`; the program is called `name`

    @property
    def data_variable(self) -> str:
        return self.data_home[0] if self.data_home else self.home_variable

    @property
    def reader(self) -> "Reader":
        return cast("Reader", _imported(self.module))

    @property
    def recipe(self) -> "type[Recipe]":
        return cast("type[Recipe]", import_module(self.headless).Headless)


_ROWS = (
    Agent(
        name="claude",
        label="Claude Code",
        module="reflect_build.agents.claude.sessions",
        headless="reflect_build.agents.claude.headless",
        home_variable="CLAUDE_CONFIG_DIR",
        home_default="~/.claude",
        has_header=False,
        other_files=("journal.jsonl",),
        retention=("cleanupPeriodDays", 30),
        rule_files=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        fallback_rule_file="AGENTS.md",
        has_imports=True,
        own_rules=("CLAUDE.md", "rules/**/*.md"),
        memory="projects/*/memory",
        rule_folders=(".claude/rules",),
        skill_folders=(".claude/skills", ".claude/commands", ".claude/agents"),
        our_skill=Skill(
            "/reflect", ((".claude/skills/reflect/SKILL.md", _SKILL.format(_CLAUDE_FIELDS)),)
        ),
    ),
    Agent(
        name="codex",
        label="Codex",
        module="reflect_build.agents.codex.sessions",
        headless="reflect_build.agents.codex.headless",
        home_variable="CODEX_HOME",
        home_default="~/.codex",
        file_name=r"rollout-.*\.jsonl(\.zst)?",
        rule_files=("AGENTS.override.md",),
        loads_on_reading=False,
        most_rule_bytes=32 * 1024,
        fallback_rule_file="AGENTS.md",
        own_rules=("AGENTS.md",),
        skill_folders=(".agents/skills", ".codex/skills"),
        our_skill=Skill(
            "$reflect",
            (
                (".agents/skills/reflect/SKILL.md", _SKILL.format("")),
                (".agents/skills/reflect/agents/openai.yaml", _CODEX_POLICY),
            ),
        ),
    ),
    Agent(
        name="gemini",
        label="Gemini CLI",
        module="reflect_build.agents.gemini.sessions",
        headless="reflect_build.agents.gemini.headless",
        home_variable="GEMINI_CLI_HOME",
        home_default="~",
        home_below=".gemini",
        file_name=r"session-.*\.jsonl?",
        rule_files=("GEMINI.md",),
        rule_file_setting=".gemini/settings.json",
        has_imports=True,
        own_rules=("GEMINI.md",),
        memory="tmp/*/memory",
        project_marker=".project_root",
        skill_folders=(".gemini/skills", ".gemini/commands"),
        our_skill=Skill("/reflect", ((".gemini/commands/reflect.toml", _GEMINI_COMMAND),)),
    ),
    Agent(
        name="opencode",
        label="OpenCode",
        module="reflect_build.agents.opencode.sessions",
        store="reflect_build.agents.opencode.store",
        headless="reflect_build.agents.opencode.headless",
        home_variable="XDG_CONFIG_HOME",
        home_default="~/.config",
        home_below="opencode",
        data_home=("XDG_DATA_HOME", "~/.local/share"),
        file_name=r"ses_\w+\.jsonl",
        deletes_on_rewind=True,
        rule_files=("AGENTS.md",),
        fallback_rule_file="CLAUDE.md",
        rule_lists=("opencode.json", "opencode.jsonc"),
        project_files=(".opencode", "opencode.json", "opencode.jsonc"),
        own_rules=("AGENTS.md",),
        borrows_own_rules=("claude", "CLAUDE.md"),
        skill_folders=(".opencode/skills", ".opencode/commands", ".opencode/agents"),
        our_skill=Skill("/reflect", ((".opencode/commands/reflect.md", _OPENCODE_COMMAND),)),
    ),
    Agent(
        name="copilot",
        label="Copilot CLI",
        module="reflect_build.agents.copilot.sessions",
        home_variable="COPILOT_HOME",
        home_default="~/.copilot",
        file_name=r"events\.jsonl",
        deletes_on_rewind=True,
        rule_files=(
            *(".github/copilot-instructions.md", "AGENTS.md"),
            *("CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"),
        ),
        has_imports=True,
        own_rules=("copilot-instructions.md", "instructions/**/*.instructions.md"),
        skill_folders=(".github/skills", ".github/agents", ".github/instructions"),
    ),
)
AGENTS = {agent.name: agent for agent in _ROWS}
HEADLESS = {agent.name: agent for agent in _ROWS if agent.headless}  # that we can ask


def every_agent() -> list[Agent]:
    return list(AGENTS.values())


def rule_file_names() -> list[str]:
    paths = (path for a in AGENTS.values() for path in (*a.rule_files, a.fallback_rule_file))
    return list(dict.fromkeys(path.rpartition("/")[2] for path in paths if path))


def instruction_folders() -> list[str]:
    return [each for a in AGENTS.values() for each in (*a.rule_folders, *a.skill_folders)]
