"""Home paths, user names, drafts and reformatted pages on the public site, and its last check."""

import base64
import re
import subprocess
import sys
import textwrap

import pytest

from reflect_build.records.problems import ReflectError
from reflect_build.site.privacy.drafts import is_draft
from reflect_build.site.privacy.leaks import Scanner
from reflect_build.site.privacy.scrubbing import LocalPaths
from reflect_build.site.privacy.session_text import without_session_text
from reflect_build.site.privacy.users import Users
from reflect_build.wiki.entries.provenance import without_authors
from reflect_build.wiki.vault import Wiki
from tests.sites import broken_links, content_of, files_holding, files_of

HOMES = r"""
/home/quill/a  /Users/quill  C:\Users\quill\a  c:/users/quill/a  C:\\Users\\quill\\a
/mnt/c/Users/quill/a  /cygdrive/c/Users/quill  \\wsl$\Ubuntu\home\quill\a
\\wsl.localhost\Ubuntu\home\quill  //wsl.localhost/Ubuntu/home/quill  \\files\Users\quill\a
file:///home/quill/a  file://localhost/Users/quill/a  file:///c%3A/Users/quill/a
vscode://file/home/quill/a  vscode-remote://wsl+Ubuntu/home/quill/a  sftp://box/home/quill/a
box:/home/quill/a  %2Fhome%2Fquill%2Fa  %252fUsers%252fquill  C%3A%5CUsers%5Cquill
http://localhost/?f=%2Fhome%2Fquill  \/home\/quill\/a  \u002fhome\u002fquill  \x2fhome\x2fquill
&#47;home&#47;quill  &sol;home&sol;quill  done\n/home/quill/a  -I/home/quill/a  -isystem/home/quill
../../home/quill/a  PATH=/bin:/home/quill/bin  /usr/home/quill  /export/home/quill  ~quill/a
-home-quill-shop  -Users-quill-shop  C--Users-quill-shop  -mnt-c-Users-quill  projects/-home-quill-a
C:\Users\Ann Quill\a  /Users/Ann\ Quill/a  /mnt/c/Users/Ann Quill/a  C:\Users\Ann%20Quill\a
C:\Documents and Settings\quill\a  https://uni.example/~quill/a
quill@example.com  <a.quill+x@mail.example.co.uk>  mailto:quill%40example.com  quill\@example.com
ssh://quill@box.example/a  http://localhost:5173/@fs/home/quill/a
Users/quill/notes.txt  Users\quill\a  ./Users/quill/a  b/Users/quill/a.py  C:Users\quill\a
home/quill/.ssh/config  a/home/quill/code/a.py  /backup/home/quill/Documents  /c/users/quill/AppData
smb://nas/homes/quill/Desktop  webpack:///./home/quill/src/a.js  quill@laptop:~/a  quill@box:/srv
/HOME/quill/Downloads  --home-quill-shop--
ssh quill@box  ssh -i a.pem -p 22 quill@10.0.0.7 uptime  sftp -v quill@box  cd ~quill  ls -la ~quill
"""
OWN = r"""
~quill  /srv/quill/a  /data/backup-QUILL.tar  https://github.com/quill/shop  quill@laptop
https://quill.github.io  D%3A%5Cwork%5Cquill  ../home/quill/a  quill.example.org  /srv/%71uill/a
_home_quill_shop  HD:Users:quill:a  quill-macbook.local  home/quill/notes.txt
"""
HARMLESS = """
src/home/a.py  ../home/garden.md  https://example.invalid/home/a  GET /users/1  ~/.config
--home-dir  --home-dir-name  app/Users/Admin/a.php  src/home/parts/a.tsx  [[home/garden/Roses]]
GET /users/1/projects  git@box:/srv/a.git  node@sha256:4f2a  https://api.example/users/me/projects
git@github.com:shop/till.git  react@18.2.0  icon@2x.png  @scope/name  HEAD~3  ~5/day  ~~and/or~~
A quill writes.  src/quills/a.py  work-from-home-policy  getty@tty1.service  /home/<name>/a
ssh -T git@github.com  npm i left-pad@latest  cd ~  takes ~ten minutes
"""


def each(table):
    return re.split("\n|  ", table.strip())


def scrubbed(text, *own):
    return Users(own, []).removed_from(LocalPaths([], []).removed_from(text))


@pytest.mark.parametrize(
    ("text", "own"), [*((t, "ann") for t in each(HOMES)), *((t, "quill") for t in each(OWN))]
)
def test_a_path_or_an_address_loses_its_user(text, own):
    shown = scrubbed(f"From `{text}` on.", own)
    assert re.fullmatch("From `[^`]+` on.", shown)
    assert "uill" not in shown.lower()


@pytest.mark.parametrize("text", each(HARMLESS))
def test_what_names_nobody_stays(text):
    assert scrubbed(text, "quill", "root") == text


@pytest.fixture
def quill(monkeypatch):
    monkeypatch.setenv("USER", "quill")


@pytest.mark.slow
def test_the_last_check_passes_what_was_scrubbed_and_what_is_harmless(project, quill):
    lines = [*each(HOMES), *each(OWN), *each(HARMLESS.replace("A quill writes.", "A"))]
    project.page("a.md", "\n\n".join(f"## On {t}\n\n`{t}` {t} [x]({t})" for t in lines[:-2]))
    project.run("site", "--public")
    shown = b" ".join(files_of(project.site).values()).lower()
    assert set(re.findall(rb"uill\w*", shown)) == {b"uills", b"uillsapy"}  # and its anchor


@pytest.mark.slow
def test_names_lose_their_user_and_links_still_lead_there(project, quill):
    old = "Exports Go to Home Wren Exports"  # as the first release named it, for a teammate
    project.page(f"concepts/{old}.md", "Exports go to /home/wren/exports: Users-wren-x.")
    project.page("quill/Notes of Quill.md", "Tides. ![[shot-quill.png]] ![](plan.svg)")
    project.page("quill/shot-quill.png", b"PNG")
    project.page("quill/plan.svg", '<svg export="/home/quill/a.png"><text>Pier</text></svg>')
    project.page("index.md", f"- [[{old}]]\n- [notes](quill/Notes%20of%20Quill.md)\n")
    project.run("site", "--public")
    assert files_holding(project.site, "quill", "Quill", "wren", "Wren") == []
    assert broken_links(project.site) == []
    assert len(content_of(project.site / "wiki/index.html").select(".rb-wiki-text a")) == 2
    assert (project.site / "wiki/(user)/shot-(user).png").read_bytes() == b"PNG"
    drawing = base64.b64decode((project.site / "wiki/(user)/plan.svg").read_text().split(",")[1])
    assert drawing == b'<svg export="(local path)"><text>Pier</text></svg>'


def test_a_page_is_not_named_after_a_home_path_or_an_address(project):
    claims = (r"Exports go to C:\Users\Ann Quill\out nightly.", "Alerts reach quill@example.com.")
    for item in project.offer(*claims, kind="knowledge"):
        assert "quill" not in item["destination"].lower()


DRAFTS = (
    *("draft: true", "Draft: Yes", 'draft: "true"  # for now', "publish: false", "published: no"),
    *("dg-publish: false", "share: false", "public: off", "private: true", "status: Draft"),
    *("visibility: private", "tags: [a, draft]", "tags:\n  - a\n  - '#no-publish'"),
    *("title: a: b\ndraft: true", "draft: false\ndraft: true", "{draft: true}"),
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"---\n{mark}\n---\nText", True) for mark in DRAFTS),
        ("\ufeff---\r\ndraft: true\r\n---\r\n", True),
        ("\n---\ndraft: true\nText", True),
        ("+++\ndraft = true\n+++\n", True),
        ("Text\n\n#pier #private\n", True),
        ("---\ndraft: false\npublish: true\npublished: 2026-01-01\ntags: [drafting]\n---\n", False),
        ("---\ntitle: Draft\n---\n```\ndraft: true\n```\nThe #draft tag hides a page.", False),
    ],
)
def test_marks_of_a_draft(project, text, expected):
    project.page("a.md", text)
    assert is_draft(Wiki(project.wiki).pages["a.md"]) == expected


@pytest.mark.slow
def test_a_link_that_a_formatter_broke_still_hides_its_entry(project):
    project.page("user/Hush Diet.md", "Hush")
    project.page("a.md", "Tides, \\[\\[Hush Diet\\]\\] and \\[\\[brackets\\]\\].")
    project.page("index.md", "* \\[[Hush\n  Diet]\\] — hush\n* \\[[a]\\] — harbours\n")
    project.page("log.md", "## \\[2026-01-01\\] Hush\n\n- **Changed**: made \\[[Hush Gone]\\]\n")
    project.run("site", "--public")
    assert files_holding(project.site, "Hush", "hush") == []
    assert "harbours" in content_of(project.site / "wiki/index.html").text
    assert "[[brackets]]" in content_of(project.site / "wiki/a.html").text


CONFIG = "site_name: Notes\ndocs_dir: wiki\nplugins: [reflect-build]\n"


def mkdocs(project):
    command = [sys.executable, "-m", "mkdocs", "build", "-d", project.site]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


@pytest.mark.slow
def test_nothing_gives_a_draft_away(project):
    (project.root / "mkdocs.yml").write_text(f"{CONFIG}draft_docs: Later/\n")
    project.page("_Drafts/c.md", "Hush")
    project.page("plans/Hush.md", "---\ndraft: true\naliases: [Hushed]\n---\n![[hush.png]] [[a]]")
    project.page("hush.png", b"PNG")
    project.page("later/b.md", "Hush")
    links = "[[Hush|Hush]] ![[Hush#Hush]] [[Hushed]] [Hush](../plans/Hush.md) wiki/plans/Hush.md"
    project.page(
        "pages/a.md", f"---\nsee: '[[Hush]]'\n---\nTides {links} [Hush][1]\n\n[1]: Hush.md"
    )
    project.page("index.md", "- [[Hush]] — hush\n- [[a]] — tides\n")
    project.page("log.md", "## [2026-01-01] Hush\n- **Changed**: signed `plans/Hush.md`\n")
    project.page("developments/known-issues.md", "## Open\n### [Hush](Hush.md) — slow\n## Closed")
    project.run("site", "--public")
    assert files_holding(project.site, "Hush", "hush") == []
    assert files_holding(project.site, "Tides")
    project.run("site")
    assert files_holding(project.site, "Hush")


PAGE = """\
## Key Points
- Said on 2026-09-01 in the session “Hush the “till”. Hush - hush”, after the agent said “Hush \
it, 1. hush and \\*hush\\* again”.
- **Personal to**: Hush van Hush, who is “I” here.
- Kept one.

Usage and waste of session 1a2b, to line 9: $1.00 in the transcript's waste rows.

| Item | ≈ $ or idle min | Kind | Fix and where it lands |
| --- | --- | --- | --- |
| make hush (line 3) | hush | real | Hush |

- **Written**: 2026-09-01 10:00 UTC, run-1, finding `000000000001`, confidence high, \
by Hush Hush (id 0a1b2c3d)
- **Evidence**: owner, session `1a2b`, `1a2b.jsonl` line 1
  > Hush the till, and then hush everything else that is in the shop.
- **Prevents**: `error in make: hush`, since 2026-09-01
- **Deliver**: recall, only to `0a1b2c3d`, since 2026-09-01
- **Triggers**: `prompt: several of home, hush, night`, `command: hush now`

Kept two.
"""


def wrapped(width):
    return lambda text: "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


@pytest.mark.parametrize(
    "reformat",
    [
        str,
        *map(wrapped, (20, 27, 40, 60)),
        lambda text: re.sub(r"(?m)^- ", "*   ", text).replace("**", "__"),
        lambda text: re.sub(r"(?m)^- ", "\n1. ", text).replace("  >", "\n   >"),
        lambda text: re.sub("[“”]", '"', text).replace("\n", "\r\n").replace("$", "\\$"),
        lambda text: re.sub(r"(?m)^\| | \|$", "", text).replace(" | ", "   |   "),
        lambda text: text.replace("\n  >", " >").replace("Item", "What"),
        *(lambda text, q=q: re.sub("[“”]", q, text).replace(".\n-", ".\n\n-") for q in "*`「"),
        lambda text: text.replace("on 2026-09-01 in", "on 1 September 2026 in"),
        lambda text: text.replace(
            "on 2026-09-01 in the session", "on [[2026-09-01]] in the session"
        ),
        lambda text: text.replace("**Triggers**", "triggers").replace("**Prev", "*Prev"),
        lambda text: re.sub("`((?:prompt|command):.*?)`", r"\1", text),
        lambda text: re.sub(",? (`(?:prompt|command):)", r"\n  - \1", text),
        lambda text: textwrap.indent(wrapped(30)(text), "> ", bool).replace(
            "> Kept two", "Kept two"
        ),
    ],
)
def test_session_text_goes_however_the_page_was_reformatted(reformat):
    text = reformat(PAGE)
    shown = without_authors(without_session_text(text))
    assert "hush" not in shown.lower()
    assert "0a1b2c3d" not in shown
    assert (shown.count("Kept"), shown.count("\n")) == (2, text.count("\n"))


@pytest.mark.parametrize(
    "text",
    [
        "Triggers: file changes.",
        "Seen on 2026-09-01 in the session store, after the agent said so.",
    ],
)
def test_the_owners_like_words_stay(text):
    assert without_session_text(text) == text


def test_the_last_check_knows_a_title_that_lost_its_quotation_marks(tmp_path):
    scanner = Scanner(tmp_path, [], ["Mend the till drawer"], "")
    scanner.check([("a.html", b"One session: mend the till drawer.")], tmp_path)
    with pytest.raises(ReflectError, match="the words of a session"):
        scanner.check([("a.html", b"Heard in the session <i>Mend the till drawer</i>.")], tmp_path)


LEAKS = {
    "a home path": ("a.md", "In /ho**me/wr**en/notes."),
    "a user name": ("a.md", "In /srv/qu**ill**/notes."),
    "an e-mail address": ("a.md", "Ask wren@**example**.com."),
    "the words of a session": ("a.md", "From the session “Rename the voucher table”."),
}


@pytest.mark.slow
@pytest.mark.parametrize("what", LEAKS)
def test_what_scrubbing_missed_stops_the_build_and_empties_the_folder(project, quill, what):
    transcript = project.transcript()
    transcript.user("Rename the voucher table.")
    project.install(transcript)
    project.page(*LEAKS[what])
    project.run("site")
    refusal = " ".join(project.run("site", "--public", status=1).stderr.split())
    assert f"wiki/a.html holds {what}" in refusal
    assert "publish: false" in refusal
    assert [name for name in files_of(project.site) if not name.startswith(".")] == []
    project.page("a.md", f"---\npublish: false\n---\n{LEAKS[what][1]}")
    project.run("site", "--public")


@pytest.mark.slow
def test_the_plugin_checks_too_and_allows_an_address_from_its_own_settings(project, quill):
    (project.root / "mkdocs.yml").write_text(f"{CONFIG}copyright: quill@example.com\n")
    project.page("a.md", "![[shot.png]]")
    project.page("shot.png", b"PNG\0" + "C:\\Users\\wren\\a.psd".encode("utf-16"))
    done = mkdocs(project)
    assert done.returncode == 1
    assert "wiki/shot.png holds a home path" in done.stdout + done.stderr
    assert files_of(project.site) == {}
    project.page("shot.png", f"PNG{project.home}/a.psd")
    assert mkdocs(project).returncode == 1
    project.page("shot.png", b"PNG")
    assert mkdocs(project).returncode == 0
