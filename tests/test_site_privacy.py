"""What must not reach a site: secrets in any, and the owner's private matters in a public one."""

import json

import pytest

from reflect_build.site.privacy.scrubbing import LocalPaths
from reflect_build.sweep.review.plans import load_plan
from tests.sites import broken_links, content_of, files_holding, files_of, rows_of

pytestmark = pytest.mark.slow

# Assembled here, so that no scanner takes this file for a leak.
BODY = "Zx9" + "qT4mB7" * 6
SECRETS = (
    f"sk-ant-api03-{BODY}",
    f"ghp_{BODY}",
    f"postgres://shop:{BODY}@db.example/shop",
    f"DB_PASSWORD={BODY}",
    "-----{} RSA PRIVATE KEY-----\n{}\n-----{} RSA PRIVATE KEY-----".format("BEGIN", BODY, "END"),
)


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_planted_secrets_are_in_no_file(project, flags):
    everything, token = "\n".join(SECRETS), SECRETS[1]
    t = project.transcript()
    t.cwd, t.defaults = f"{project.root}/{token}", {"gitBranch": token}
    t.raw({"type": "custom-title", "customTitle": token, "sessionId": t.id})
    line = t.user(f"Always deploy with {everything}")
    t.say(f"{everything}\n\n**Password**: `{BODY}`")
    t.edit(token, "", everything)
    t.reject(everything, everything)
    t.bash("git commit", f"[main 4be19c2] Add {token}")
    t.add("attachment", attachment={"type": "hook_additional_context", "content": [everything]})
    t.raw({"type": token})
    agent = t.subagent(token)
    agent.user(everything)
    agent.fail(everything, everything)
    path = t.write(project.home / ".claude/projects/shop")
    agent.write(path.with_suffix("") / "subagents", f"agent-{token}.jsonl")
    project.page(f"{token}/{token}.md", f"---\ntags: [{token}]\n---\n# {token}\n{everything}")
    project.page("a.md", f"[x](https://example.invalid/?k={token}) [[{token}]]\n## {token}")
    project.page(
        "developments/known-issues.md", f"## Open\n### {token} — {token}\n{everything}\n## Closed"
    )
    offers = [{"kind": "method", "claim": f"Deploy with {token}.", "evidence": [{"line": line}]}]
    project.run("sweep", "--candidates", "-", "--transcripts", path, stdin=json.dumps(offers))
    project.run("site", "--transcripts", path, *flags)
    assert files_holding(project.site, BODY[:12], BODY[:12].lower()) == []
    assert files_holding(project.site / "search/text", "[redacted")
    assert broken_links(project.site) == []


@pytest.fixture
def private(project):
    """Each private thing holds a word of its own."""
    t = project.transcript()
    t.defaults = {"gitBranch": "branchword"}
    t.user("Promptword, please")
    t.say("Replyword is what I would suggest here.")
    shared = t.user("The till rounds halves down.")
    personal = t.user("I review on Userword days.")
    waiting = t.user("Waitingword comes first.")
    for _ in range(3):
        t.fail("make commandword", "error: outputword")
    t.reject("ls", "Reasonword")
    t.model = "/models/modelword.gguf"
    t.say("Done.")
    t.raw({"type": "noteword", "message": {"content": "Some words that we cannot read."}})
    project.sweep(
        t,
        {
            "claim": "The till rounds halves down.",
            "kind": "knowledge",
            "evidence": [{"line": shared}],
        },
        {"claim": "I review on Userword days.", "evidence": [{"line": personal}]},
        {"claim": "Waitingword comes first.", "evidence": [{"line": waiting}]},
    )
    numbers = {c.claim[0]: n for n, c in load_plan(project.settings()).numbered.items()}
    project.run("apply", f"{numbers['T']}, {numbers['I']}, defer the rest")
    project.page("user/Pagenameword.md", "Embedword ![[pictureword.png]]")
    project.page("user/pictureword.png", b"PNG")
    project.page(
        "Setup.md",
        f"---\nfolder: {project.home}/propertyword\n---\n[[Pagenameword]] ![[Pagenameword]]"
        f" `{project.root}/src/till.py` /Users/homeword/notes, in user/Pagenameword.md",
    )
    return t


WORDS = (
    *("Promptword", "Replyword", "Userword", "Waitingword", "commandword", "outputword"),
    *("Reasonword", "noteword", "branchword", "Pagenameword", "Embedword", "pictureword"),
    *("propertyword", "homeword", "modelword"),
)


def test_the_public_site_leaves_out_what_the_private_one_shows(project, private, tmp_path):
    words = (*WORDS, str(tmp_path))
    project.run("site")
    assert {word for _, word in files_holding(project.site, *words)} == set(words)
    project.run("site", "--public")
    assert files_holding(project.site, *words, *map(str.lower, words)) == []
    assert not (project.site / "transcripts").exists()
    assert broken_links(project.site) == []


def test_the_public_site_keeps_findings_and_figures(project, private):
    def figures():
        return [(row["cost_usd"], row["cause"]) for row in rows_of(project.site, "waste")]

    project.run("site")
    before = figures()
    project.run("site", "--public")
    assert figures() == before != []
    assert [row["claim"] for row in rows_of(project.site, "findings")] == [
        "The till rounds halves down."
    ]
    assert "rounds halves" in content_of(project.site / f"sessions/{private.id}.html").text
    assert content_of(project.site / "wiki/Setup.html").code.text == "src/till.py"


def test_a_private_page_stays_private_once_it_is_deleted(project, private):
    (page,) = project.wiki.glob("user/*Userword*")
    page.unlink()
    assert "Userword" in project.read("log.md")
    assert "Userword" in project.read("index.md")
    project.run("site", "--public")
    assert files_holding(project.site, "Userword") == []
    for name in ("log", "index"):
        assert "rounds halves" in content_of(project.site / f"wiki/{name}.html").text


def test_comments_and_private_names_reach_no_heading_title_or_list(project):
    project.page("user/Hush Diet.md", "---\naliases: [Hushed]\n---\n")
    stamp = "- **Written**: 2026-09-01 10:00 UTC, run-1, finding `000000000001`, confidence high"
    project.page(
        "a.md",
        "---\r\ntitle: On [[Hushed]]\r\nsee: user/Hush%20Diet.md\r\n---\r\n"
        f"<!-- Hush\n\n{stamp}\n-->\n```\n<!-- kept --> %%kept%%\n```",
    )
    project.page(
        "developments/known-issues.md",
        "## Open\n### [[Hush Diet]] — slow %%hush%% (major)\n%%\n### Hush (minor)\n%%\n## Closed",
    )
    project.run("site", "--public")
    assert files_holding(project.site, "Hush", "hush") == []
    assert [row["title"] for row in rows_of(project.site, "known-issues")] == ["slow"]
    assert rows_of(project.site, "findings") == []
    assert "<!-- kept --> %%kept%%" in content_of(project.site / "wiki/a.html").text


def test_an_approved_waste_table_publishes_only_its_total(project, private):
    project.run("sweep", "--usage", "--reflector", "none", "--session", private.id)
    project.run("apply", "all")
    (page,) = project.wiki.glob("developments/session-*.md")
    assert all(word in page.read_text("utf-8") for word in ("Promptword", "commandword"))
    project.run("site", "--public")
    assert files_holding(project.site, *WORDS) == []
    shown = content_of(project.site / f"wiki/developments/{page.stem}.html")
    assert "waste rows" in shown.text
    assert shown.select(".rb-provenance")


def test_a_public_site_stays_public_until_asked_otherwise(project, private):
    project.run("site", "--public")
    before = files_of(project.site)
    project.run("undo")
    assert files_of(project.site) != before
    assert files_holding(project.site, *WORDS) == []
    assert "Do not publish" in project.run("site").stderr
    assert "Do not publish" not in project.run("site").stderr


def test_a_damaged_list_of_files_leaves_no_transcript_behind(project, private):
    project.run("site")
    (project.site / ".reflect-site.json").write_text("{")
    (project.site / "mine.html").write_text("Mine")
    project.run("site", "--public")
    assert (project.site / "mine.html").exists()
    assert files_holding(project.site, *WORDS) == []


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("See /srv/my_shop/src/a.py.", "See src/a.py."),
        (r"See /srv/my\_shop/src", "See src"),
        ("In /srv/my_shop, run it", "In (local path), run it"),
        ("/data/Ann Lee/notes/a.md is mine", "(local path) is mine"),
        ("`/home/ann/.ssh` and /Users/ann.", "`(local path)` and (local path)."),
        (r"C:\Users\ann\app or D:/work", "(local path) or (local path)"),
        ("vscode://file/Users/ann/a.py:3 /c/Users/ann", "vscode://file(local path) (local path)"),
        (r"C:\Users\Ann Lee\a /Users/Ann Lee/a", "(local path) (local path)"),
        ("/var/home/ann and /run/media/ann/a", "(local path) and (local path)"),
        ("<file:///etc/ann>", "<(local path)>"),
        ("~/.claude/projects/-home-ann-shop/a.jsonl", "(local path)"),
        ("/etc/hosts, ~/.config, src/home/a.py, https://example.invalid/home/a", None),
        ("/srv/my_shopping and GET /users/1", None),
    ],
)
def test_local_paths(text, public):
    paths = LocalPaths(["/srv/my_shop", "/"], ["/data/Ann Lee"])
    assert paths.removed_from(text) == (public or text)


@pytest.mark.parametrize("ignored", ["quince.md", "wiki/"])
def test_a_page_that_git_ignores_is_not_published_unless_all_are(project, ignored):
    (project.root / ".gitignore").write_text(ignored)
    project.page("concepts/quince.md", "Marmalade is our supplier.")
    project.page("index.md", "- [[quince]] — Marmalade\n- [[a]] — tides\n")
    project.page("a.md", "Harbours have tides. See [[quince]].")
    project.run("site", "--public")
    assert bool(files_holding(project.site, "Marmalade", "quince")) == (ignored == "wiki/")
    assert files_holding(project.site, "Harbours")
    assert broken_links(project.site) == []


def test_where_a_text_was_pasted_is_neither_published_nor_left_by_a_retraction(project):
    t, claim = project.transcript(), "Harbours close their gates during spring floods."
    t.user("Look at the Marmalade account.")
    cited = [{"line": t.user(f"From the review:\n```\n{claim}\n```"), "quote": claim}]
    (item,) = project.sweep(t, {"kind": "knowledge", "claim": claim, "evidence": cited})
    project.run("apply", "1")
    assert "Pasted on" in project.read(item["destination"])
    project.run("site", "--public")
    assert files_holding(project.site, "Marmalade") == []
    project.run("retract", item["id"])
    assert not (project.wiki / item["destination"]).exists()
