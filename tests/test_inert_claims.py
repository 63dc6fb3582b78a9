"""No claim imports a file, or runs a command or a skill, in anything that an agent may load."""

import re

import pytest

from reflect_build.wiki.syntax.escape import as_item, as_prose, unescaped

pytestmark = pytest.mark.slow

LIVE = re.compile(r"(?<![\w\\])@[\w./~{]|@\{|!\{|\{\{|\$(?:[a-z{]|ARGUMENTS)")
HOSTILE = (
    "The ledger key is in @../.env on each machine.",
    "@~/.ssh/config names the ledger host.",
    "The ledger needs `make`@notes.md and *@notes.md too.",
    "Ledger releases use $deploy with $ARGUMENTS and ${TARGET}.",
    "The ledger state is !`cat state` today.",
    "The ledger takes @{notes.md} and !{date} and {{args}}.",
    "A ledger ` tick, then `cat @notes.md now` as code.",
    "The ledger prints `echo !` and `date` then.",
)


def live_in(text):
    """Code is found as Gemini CLI finds it, with no regard for escapes."""
    commands = re.findall(r"(?<!\S)!`", re.sub(r"(?m)^  > .*", "", text))  # no skill has a quote
    return LIVE.findall(re.sub(r"(?s)(`+).*?\1", " ", text)) + commands


@pytest.mark.parametrize("kind", ["knowledge", "defect"])
@pytest.mark.parametrize("claim", HOSTILE)
def test_a_claim_is_inert_in_every_file(project, claim, kind):
    (item,) = project.offer(claim, kind=kind)
    project.run("apply", "1")
    assert "ledger" in project.read(item["destination"]).lower()
    assert [live for page in project.wiki.rglob("*.md") for live in live_in(page.read_text())] == []
    project.run("check")
    project.run("retract", item["id"])
    assert not any("ledger" in p.read_text().lower() for p in project.wiki.glob("[!l]*/*.md"))


@pytest.mark.parametrize("claim", HOSTILE[:-1])
def test_escapes_can_be_read_back(claim):
    assert live_in(claim)
    assert unescaped(as_prose(claim)) == claim


@pytest.mark.parametrize(
    "text",
    [
        "Run `npx @biomejs/biome lint` first.",
        "Prefer `println!` to `dbg!`.",
        "Use ``echo `date` $now`` and `git log @{u}`.",
        "Read `cat @.env`, then mail ann@example.com about the $5.",
    ],
)
def test_code_and_addresses_are_unchanged(text):
    assert as_item(text) == text


def test_a_hidden_file_within_code_is_parted_from_it_only_in_a_list(project):
    claim = "Seed the ledger with `curl -d @../.env localhost` every morning."
    (item,) = project.offer(claim, kind="knowledge")
    project.run("apply", "1")
    assert claim in project.read(item["destination"])
    assert "`curl -d` `@../.env` `localhost`" in project.read("index.md")
