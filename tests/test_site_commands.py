"""Every command that a page shows works when it is pasted, however the site was built."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from reflect_build.cli import main
from reflect_build.site.commands import Commands
from tests.conftest import REPOSITORY, Project
from tests.sites import content_of, files_holding
from tests.stand_ins import StandIn

pytestmark = pytest.mark.slow

AWKWARD = "-v isn't `verbose`; $(touch hacked) \\' and \"$HOME\" stay as typed in the deploy log."


def commands_on(site):
    """Fails for a mention of a command that is not one to copy. The wiki's text is the owner's."""
    found = set()
    for page in site.rglob("*.html"):
        if page.relative_to(site).parts[0] != "wiki" and (body := content_of(page)):
            found |= {each.extract().text for each in body.select(".rb-command")}
            for quoted in body.select(".rb-diff, .rb-event"):
                quoted.extract()
            assert not re.search(r"reflect-build (?!demo)[a-z-]+", body.text), page
    return sorted(found)


def words_of(line):
    """As a shell hands them over."""
    script = 'printf "%s\\0" ' + line
    return subprocess.check_output(["sh", "-c", script], text=True).split("\0")[1:-1]


def paste(line):
    result = CliRunner().invoke(main, words_of(line), catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.output


@contextmanager
def put_back(folder):
    shutil.copytree(folder, kept := folder.with_name("kept"), symlinks=True)
    yield
    shutil.rmtree(folder)
    kept.rename(folder)


def paste_each(site, folder):
    """Each on the project as the page saw it. Returns the commands that were among them."""
    lines = commands_on(site)
    shutil.rmtree(site)  # to copy less, and so that no write waits for a build
    for line in lines:
        with put_back(folder):
            paste(line)
    return {words_of(line)[0] for line in lines}


@pytest.fixture
def shop(tmp_path, home):
    (folder := tmp_path.resolve() / "Jo's $work").mkdir()
    StandIn(tmp_path, "claude")
    return Project(folder / "the shop", home)


def test_on_the_demo(tmp_path):
    StandIn(tmp_path, "claude")
    root = tmp_path.resolve() / "my demos/tide watch"
    paste(f"reflect-build demo --yes --root '{root}'")
    paste(f"reflect-build undo --root '{root}'")
    ran = paste_each(root / "reflect-site", root)
    assert ran >= {"apply", "reword", "outcomes", "hypothesis", "connect"}


@pytest.mark.parametrize("way", ["found", "named", "narrowed", "all projects", "mkdocs"])
def test_however_the_site_was_built(shop, way):
    folder, site = shop.root.parent, shop.site
    wiki = folder / "my notes" if way == "named" else shop.wiki
    shutil.copytree(REPOSITORY / "wiki", wiki)
    with (wiki / "developments/known-issues.md").open("a") as register:
        register.write("\n## Closed\n\n### [2026-01-05] cart — totals were rounded twice (minor)\n")
    (shop.root / "CLAUDE.md").write_text("- Never run `git push --force`.\n- Keep pages short.\n")
    shop.commit("--date", "2020-01-01T00:00:00Z")
    is_named = way in ("named", "mkdocs")
    for n in range(3):
        t = shop.transcript(f"s{n}")
        if way == "all projects":
            t = type(t)(folder / "another", f"s{n}")
        t.user(AWKWARD)
        t.call("Bash", {"command": "make migrate"}, "Exit code 1\nError: no role", error=True)
        t.call("Bash", {"command": "git push --force"}, "Done")
        t.install(folder / "kept logs" if is_named else shop.home / ".claude")
    options = {
        "named": ("--wiki", wiki, "--out", folder / "a site"),
        "narrowed": ("--since", "2020-02-01", "--session", t.id),
        "all projects": ("--all-projects",),
    }.get(way, ()) + ("--transcripts", folder / "kept logs") * is_named
    offer = json.dumps([{"kind": "context", "claim": AWKWARD, "evidence": [{"quote": AWKWARD}]}])
    shop.run("sweep", *options, "--since", "2020-02-01", "--candidates", offer)
    if way == "mkdocs":
        plugin = "reflect-build: {public: false, transcripts: [../kept logs]}"
        config = f"site_name: Shop\ndocs_dir: wiki\nplugins:\n- {plugin}\n"
        (file := shop.root / "mkdocs.yml").write_text(config)
        subprocess.run([sys.executable, "-m", "mkdocs", "build", "-qf", file], check=True)
        site = shop.root / "site"
    else:
        shop.run("site", *options)
        site = folder / "a site" if way == "named" else site
    ran = paste_each(site, folder)
    assert ran >= {"apply", "reword", "prevents", "rules"}
    assert way == "narrowed" or "outcomes" in ran
    assert way == "all projects" or "deliver" in ran
    assert not (shop.home / "hacked").exists()


def test_on_a_site_with_nothing_behind_it(shop):
    shop.run("site")
    assert paste_each(shop.site, shop.root) == {"--root", "doctor"}


def card_commands(site, claim):
    card = content_of(site / "index.html").find("li", {"data-claim": claim})
    return {label.text.strip(): label.next_sibling.text for label in card.select("label")}


def test_a_claim_reaches_reword_exactly_as_it_is(shop):
    (found,) = shop.offer(AWKWARD)
    shop.run("site")
    paste(card_commands(shop.site, AWKWARD)["Reword"])
    assert shop.json("why", found["id"])["candidate"]["claim"] == AWKWARD


@pytest.mark.parametrize(("swept_to", "built_in"), [("one", "two"), ("one", "reflect-site")])
def test_an_answer_refreshes_the_site_that_it_came_from(shop, swept_to, built_in):
    claims = ("Invoices are numbered per shop.", "Refunds need a second signature.")
    shop.offer(*claims, more=("--out", shop.root / swept_to))
    for out in (swept_to, built_in):
        shop.run("site", "--out", shop.root / out)
    paste(card_commands(shop.root / built_in, claims[0])["Approve"])
    cards = content_of(shop.root / built_in / "index.html").select("[data-claim]")
    assert [card["data-claim"] for card in cards] == [claims[1]]


def test_a_site_of_one_session_is_not_widened_by_a_refresh(shop):
    (other := shop.transcript("other")).user("Count the stock.")
    shop.install(other)
    shop.offer("Invoices are numbered per shop.")
    shop.run("site", "--session", other.id, "--out", out := shop.root / "one")
    shop.run("apply", "1")
    assert "Nothing is waiting" in content_of(out / "index.html").text
    assert [page.stem for page in out.glob("sessions/*")] == [other.id]


def test_commands_name_the_site_when_its_usual_folder_is_taken(shop):
    shop.site.mkdir()
    (shop.site / "mine.txt").write_text("Not a site.")
    shop.run("site", "--out", out := shop.root / "elsewhere")
    assert "--root" in paste_each(out, shop.root)


def test_a_card_whose_page_has_changed_offers_no_approval(shop):
    (found,) = shop.offer(claim := "Invoices are numbered per shop.")
    shop.page(found["destination"], "Mine now.\n")
    shop.run("site")
    assert list(card_commands(shop.site, claim)) == ["Reject"]
    assert "has changed since the preview" in content_of(shop.site / "index.html").text


def test_another_wikis_proposals_are_not_offered(shop):
    shop.offer("Invoices are numbered per shop.")
    shop.run("site", "--wiki", shop.root / "other")
    assert not content_of(shop.site / "index.html").select("[data-claim]")


def test_cached_pages_follow_a_change_of_options(shop):
    shop.offer("Invoices are numbered per shop.")
    for options in ((), ("--all-projects",), ()):
        shop.run("site", *options)
        assert {"--all-projects" in line for line in commands_on(shop.site)} >= {bool(options)}
        assert options or not files_holding(shop.site, "--all-projects")


def test_the_public_site_has_no_command_and_no_path(shop):
    shutil.copytree(REPOSITORY / "wiki", shop.wiki)
    shop.offer("Invoices are numbered per shop.")
    shop.run("site", "--public", "--transcripts", shop.home / ".claude")
    assert commands_on(shop.site) == []
    assert files_holding(shop.site, "$work", "--root", "numbered per shop") == []


def test_a_note_that_quotes_a_command_does_not_offer_it():
    note = "no page is named `reflect-build connect --share`. Run `reflect-build doctor`."
    quoted, advised, _ = Commands(root=("--root", "/a b")).among(note)
    assert quoted == "no page is named `reflect-build connect --share`. Run "
    assert "".join(advised) == "reflect-build doctor --root '/a b'"


def test_a_recap_names_a_model_only_if_the_owner_has_none():
    commands = Commands(model=("--reflector", "agent"))
    assert commands.of("recap", "abc").options == " --reflector agent"
    assert commands.of("apply", "abc").options == ""
