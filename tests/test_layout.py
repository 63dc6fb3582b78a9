"""Writes follow a wiki that keeps things in other places."""

import pytest

pytestmark = pytest.mark.slow

LAYOUT = """\
[layout]
index = "meta/Contents.md"
log = "{log}"
register = "meta/Issues.md"
user = "me"
concepts = "."
syntheses = 'notes\\mine/'
"""
CLAIMS = (
    {"kind": "context", "claim": "Invoices are numbered by year."},
    {"kind": "knowledge", "claim": "Tide gauges report every six minutes."},
    {"kind": "method", "claim": "Profile the query before adding an index."},
    {"kind": "defect", "claim": "The deploy script skips the last host."},
)


def written(project):
    return sorted(p.relative_to(project.root).as_posix() for p in project.root.rglob("*.md"))


@pytest.mark.parametrize(("log", "where"), [("Diary.md", "wiki/Diary.md"), ("../l.md", "l.md")])
def test_every_write_follows_the_layout(project, log, where):
    (project.root / "reflect.toml").write_text(LAYOUT.format(log=log))
    project.offer(*CLAIMS)
    project.run("apply", "all")
    assert written(project) == sorted(
        [
            where,
            "wiki/Tide Gauges Report Every Six Minutes.md",
            "wiki/me/Invoices Are Numbered by Year.md",
            "wiki/meta/Contents.md",
            "wiki/meta/Issues.md",
            "wiki/notes/mine/notes-profile-the-query-before-adding-an-index.md",
        ]
    )
    page = project.read("Tide Gauges Report Every Six Minutes.md")
    assert "type: concept" in page
    assert page.endswith("- [[meta/Contents.md]]\n")
    assert "skips the last host" in project.read("meta/Issues.md")
    project.run("undo")
    assert written(project) == []


def test_a_standing_approval_keeps_out_of_the_owners_folder_wherever_it_is(project):
    (project.root / "reflect.toml").write_text('[layout]\nuser = "notes/me"\nconcepts = "notes"')
    t = project.transcript()
    offers = [each | {"evidence": [{"line": t.user(each["claim"])}]} for each in CLAIMS[:2]]
    (file := project.home / "offers.json").write_text(str(offers).replace("'", '"'))
    project.install(t)
    project.run("--yes", "--reflector", "none", "--candidates", file)
    assert [name for name in written(project) if "notes/" in name] == [
        "wiki/notes/Tide Gauges Report Every Six Minutes.md"
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('user = "../me"', "inside the wiki"),
        ('user = "."', "folder of its own"),
        ('index = "/etc/index.md"', "relative to the wiki"),
        ('index = "../../index.md"', "outside the project"),
        ('log = "../.git/log.md"', "hidden"),
        ('log = "../Makefile"', ".md file"),
        ('log = "Index.md"', "three files"),
    ],
)
def test_a_layout_cannot_reach_what_is_not_a_page(project, line, cause):
    (project.root / "reflect.toml").write_text(f"[layout]\n{line}\n")
    assert cause in project.run("sweep", status=1).stderr
