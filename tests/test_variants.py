"""Files as people and systems save them give the clean result, or a message with the cause."""

import codecs
import json
import os
import sys
import unicodedata
from datetime import UTC, date, datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from reflect_build.records.clock import clock_time, now, parse_time
from reflect_build.records.figures import in_english
from reflect_build.wiki.entries.register import read_issues
from reflect_build.wiki.vault import Wiki
from tests import test_gemini
from tests.rollouts import Rollout
from tests.stores import Store
from tests.test_attention import REPORT, focus_log, split

pytestmark = pytest.mark.slow

CLAIM = "Crêpes are served at the café."
SAVED_AS = {
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "UTF-32, big-endian": lambda text: f"\ufeff{text}".encode("utf-32-be"),
}
REGISTER = "## open\n\n### [13 Sep 2026] café — is shut (MAJOR)\n\n## CLOSED\n"


@pytest.fixture(params=SAVED_AS)
def save(request):
    def save(path, text=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(SAVED_AS[request.param](text or path.read_text("utf-8")))
        return path

    return save


def messages(document):
    return [(each["line"], each["message"]) for each in document["diagnostics"]]


def test_each_agents_transcript(project, save):
    claude, codex = project.transcript(), Rollout(project.root)
    claude.user(CLAIM)
    codex.user(CLAIM)
    gemini, chat = test_gemini.install(project, "json")
    for path in (project.install(claude), codex.install(project.home), chat):
        save(path)
    shown = [project.json("show", name) for name in (claude.id, codex.id, gemini)]
    assert [(d["turns"][0]["line"], d["turns"][0]["text"], messages(d)) for d in shown] == [
        (1, CLAIM, []),
        (4, CLAIM, []),
        (11, test_gemini.RULE, []),
    ]


def test_logs_and_stores(project, save):
    focus = save(focus_log(project, REPORT))
    assert split(project.json("show", "report", "--events", focus)) == (1200, 720, 300, 2)
    event = {"timestamp": "2026-09-13T10:00:00Z", "duration": 60, "data": {"app": "code"}}
    export = json.dumps({"buckets": {"w": {"type": "currentwindow", "events": [event]}}})
    path = save(project.home / "DAY.JSON", export)
    assert split(project.json("show", "DAY", "--events", path, "--allow", "code"))[0] == 60
    store = Store(project)
    save(store.folder / "BELIEFS.YAML", f"beliefs:\n- id: b\n  claim: {CLAIM}\n  confidence: 0.5\n")
    assert [belief["claim"] for belief in store.outcomes()["beliefs"]] == [CLAIM]


def test_settings_candidates_and_the_pages_that_are_added_to(project, save):
    save(project.root / "reflect.toml", '[layout]\nregister = "défauts.md"\n')
    pages = [save(project.wiki / "défauts.md", REGISTER), save(project.wiki / "log.md", "# Log\n")]
    t = project.transcript()
    cited = {"claim": CLAIM, "evidence": [{"line": str(t.user(CLAIM))}]}
    lint = {"claim": "The lint hook skips tables.", "kind": "defect"}
    offers = [cited | {"kind": "context"}, lint | {"evidence": [{"line": t.user(lint["claim"])}]}]
    project.install(t)
    file = save(project.home / "offers.json", json.dumps(offers, ensure_ascii=False, indent=1))
    project.run("sweep", "--reflector", "none", "--candidates", file)
    assert len(project.json("apply", "all")["written"]) == 2
    register, log = (Wiki(project.wiki).pages[page.name] for page in pages)
    assert [issue.severity for issue in read_issues(register)] == ["minor", "major"]
    assert "Crêpes" in log.text
    for page in (register, log):
        as_if_typed = page.text.replace("\r\n", "\n")
        assert page.file.read_bytes() == save(project.home / "again", as_if_typed).read_bytes()
    assert project.json("check")["faults"] == []


@pytest.mark.parametrize("count", [1, 2, 3, 4, 512])
def test_nul_padding_at_the_start_is_not_taken_for_an_encoding(project, count):
    t = project.transcript()
    t.user(CLAIM)
    project.install(t).write_bytes(bytes(count) + t.text().encode())
    assert project.json("show", t.id)["turns"][0]["text"] == CLAIM
    project.page("menu.md", bytes(count) + CLAIM.encode())
    assert CLAIM in Wiki(project.wiki).pages["menu.md"].text


@pytest.mark.parametrize(
    ("yaml", "value"),
    [
        ("a: [https://x.test/a?b, 12:30]", ["https://x.test/a?b", "12:30"]),
        ("a: no", "no"),
        ("a:\tone\ttwo\t# a comment\n\t\nb: 1", "one two"),
        ("a: {{date}} at {{time:HH}}", "{{date}} at {{time:HH}}"),
        ("a:\r\n- {{title}}: notes\r", ["{{title}}: notes"]),
        ('a: "Write: {{date}}"', "Write: {{date}}"),
        ("a: |\n  b: {{date}}\n\n  - {{time}}\nc: {{date}}", "b: {{date}}\n\n- {{time}}\n"),
    ],
)
def test_front_matter_is_yaml_1_2_with_placeholders(project, yaml, value):
    project.page("a.md", f"---\n{yaml}\n---\n".encode())
    page = Wiki(project.wiki).pages["a.md"]
    assert (page.front_matter.get("a"), page.problems) == (value, [])


def test_windows_1252_is_named_wherever_it_is_met(project):
    t = project.transcript()
    t.user("Hello")
    t.user(CLAIM)
    project.install(t).write_bytes(t.text().encode("cp1252"))
    document = project.json("show", t.id)
    assert document["turns"][1]["text"] == "Cr\ufffdpes are served at the caf\ufffd."
    assert [line for line, message in messages(document) if "not UTF-8" in message] == [2]
    project.page("menu.md", f"# Menu\n{CLAIM}".encode("cp1252"))
    assert "menu.md:2: some letters cannot be read" in project.run("check", status=1).stdout
    offers = f'[\n{{"claim": "{CLAIM}"}}]'.encode("cp1252")
    said = project.run("sweep", "--candidates", "-", stdin=offers, status=1).stderr
    assert "line 2 is not UTF-8 text" in said
    (project.root / "reflect.toml").write_bytes('\n\nwiki = "café"'.encode("cp1252"))
    assert "line 3 is not UTF-8 text" in project.run("sessions", status=1).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("## Open\r\r## Closed\r", ":1: read as one line, as its lines end in CR"),
        ("## Open\n\n###\xa0[2026-09-13] a — b (minor)\n\n## Closed\n", ":3: is no heading"),
        ("## Open\n\n### [01/02/2026] a — b (minor)\n\n## Closed\n", "“01/02/2026” is not a date"),
    ],
)
def test_a_register_that_cannot_be_read_says_why(project, text, cause):
    project.page("developments/known-issues.md", text)
    assert cause in project.run("check", status=1).stdout


@pytest.mark.parametrize("tags", ["[js, tools]", "js, tools", '"#js #tools"', "\n- js\n- '#tools'"])
def test_tags_as_a_list_or_a_string(project, tags):
    project.page("a.md", f"---\ntags: {tags}\n---\n")
    assert Wiki(project.wiki).pages["a.md"].tags == ["js", "tools"]


def test_a_rule_pasted_from_a_web_page_is_a_rule_with_its_signature(project):
    pasted = "- Never run `yarn`.\n  - **Prevents**: `command: yarn`, since 2026-08-26\n"
    rules = "- Always sign commits.\n" + pasted.replace(" ", "\xa0")
    (project.root / "CLAUDE.md").write_bytes(rules.encode())
    found = {rule["words"]: rule["signatures"] for rule in project.json("rules")["rules"]}
    assert found == {"Always sign commits.": [], "Never run `yarn`.": ["command: yarn"]}


@pytest.mark.parametrize("mark", ["---\rpublish: false\r---\r", "# Plans\r\r#private\r"])
def test_a_draft_whose_lines_end_in_cr_is_not_published(project, mark):
    project.page("plans.md", f"{mark}\rThe merger.\r")
    project.page("menu.md", CLAIM)
    project.run("site", "--public")
    assert [page.name for page in project.site.glob("wiki/[mp]*.html")] == ["menu.html"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (r'redact = ["\bACME-[0-9]+\b"]', "in double quotes: put it in single quotes"),
        (r'redact = ["ACME-\d+"]', "patterns single quotes"),
        ('[moved]\n"/a" = "/b"\nreflector = "none"', "`reflector` comes after [moved]"),
        ("[prices.one]\ninput = 1\noutput = 2\nredact = ['x-1']", "after [prices.one]"),
    ],
)
def test_a_slip_in_your_settings_is_named(project, typed, cause):
    (file := project.home / "config/reflect-build/settings.toml").parent.mkdir(parents=True)
    file.write_text(typed)
    assert cause in project.run("sessions", status=1).stderr


def test_an_unknown_agent_in_your_settings_is_traced_to_the_file(project):
    (file := project.home / "config/reflect-build/settings.toml").parent.mkdir(parents=True)
    file.write_text('[agent]\nname = "Claude Code"')
    assert f"{file}: there is no agent 'Claude Code'" in project.run("sessions", status=2).stderr


def test_drafts_under_a_mistyped_docs_dir_are_not_published(project):
    project.page("plans.md", "The merger.")
    config = "site_name: A\ndocs_dir: wikki\ndraft_docs: plans.md\nplugins: [reflect-build]\n"
    (project.root / "mkdocs.yml").write_text(config)
    assert "mkdocs.yml: `docs_dir` is" in project.run("site", "--public", status=1).stderr
    assert list(project.site.rglob("*.html")) == []


def test_a_page_named_as_macos_stores_it_is_linked_and_added_to(project):
    name = unicodedata.normalize("NFD", "user/Café.md")
    project.page(name, "Opens at nine.\n")
    project.page("index.md", "[[Café]]\n")
    project.offer({"claim": CLAIM, "title": "Café"})
    project.run("apply", "1")
    assert len(list(project.wiki.glob("user/*"))) == 1
    assert CLAIM in project.read(name)
    assert project.json("check")["faults"] == []


@pytest.mark.parametrize(("said", "quoted"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_quote_is_found_however_its_accents_are_composed(project, said, quoted):
    t = project.transcript()
    t.user(words := unicodedata.normalize(said, CLAIM))
    offer = {"claim": CLAIM, "evidence": [{"quote": unicodedata.normalize(quoted, CLAIM)}]}
    assert project.sweep(t, offer)[0]["evidence"][0]["quote"] == words


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_folder_whose_name_is_not_utf8_is_named(project):
    t = project.transcript()
    t.user("Hello")
    path = t.write(project.home / os.fsdecode(b"caf\xe9"))
    said = project.run("sweep", "--transcripts", path, status=1).stderr
    assert f"caf\\udce9/{path.name}' is not UTF-8" in said


@pytest.mark.parametrize(("name", "command"), [("wiki/log.md", "apply"), ("IDEAS.md", "queue")])
def test_a_link_to_itself_is_named(project, name, command):
    project.offer(CLAIM)
    project.wiki.mkdir()
    (link := project.root / name).symlink_to(link)
    assert str(link) in project.run(command, "1", status=1).stderr


@pytest.mark.parametrize(
    ("name", "hours", "shown"),
    [("Coordinated Universal Time", 0, "UTC"), ("Romance Standard Time", 1, "UTC+0100")],
)
def test_a_zone_that_windows_spells_out(name, hours, shown):
    zone = timezone(timedelta(hours=hours), name)
    assert clock_time(datetime(2026, 1, 5, 14, 5, tzinfo=zone)) == f"14:05 {shown}"


def test_windows_paths_in_the_settings(project):
    (project.root / "reflect.toml").write_text("wiki = 'docs\\notes'\nlayout.log = 'meta\\log.md'")
    settings = project.settings()
    assert (settings.wiki, settings.layout.log) == (project.root / "docs/notes", "meta/log.md")
    (project.root / "reflect.toml").write_text('wiki = "docs\\notes"')
    assert "forward slashes" in project.run("init", status=1).stderr


def test_a_windows_path_in_a_command(project, monkeypatch):
    monkeypatch.setattr("reflect_build.settings.resolve.sys", SimpleNamespace(platform="win32"))
    command = project.settings(command=r'C:\bin\llm.exe "C:\My Files\a"').command
    assert command == (r"C:\bin\llm.exe", r"C:\My Files\a")


@pytest.mark.parametrize(
    "written",
    [
        *("2026-09-13T09:05:00Z", "2026-09-13t09:05z", "2026-09-13 10:05:00 +0100"),
        *("2026/9/13 9:05 UTC", "2026.09.13 09:05:00 GMT", "Sun, 13 Sep 2026 09:05:00 +0000"),
        *("September 13, 2026 14:35 +05:30", "13-Sept-2026 09:05Z"),
        *(1789290300, 1789290300.0, 1789290300000, "1789290300"),
    ],
)
def test_a_time_in_other_spellings(written):
    assert parse_time(written) == datetime(2026, 9, 13, 9, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        *("01/02/2026", "1.2.26", "2026-02-30", "13 Sep 2026 9:05 PM", "9 Foo 2026", True, 7),
        *("2026/13/01", "Sep 2026", "13 Sep", "9 Mon 2026", "09:05", "Monday", "45 Sep 2026"),
        *("13 Sep 2026 9:05 EST", "13 Sep 2026 9:05 UTC+1", "13 Sep 2026 9:05 +99:00"),
    ],
)
def test_a_time_that_could_be_misread_is_not_guessed(written):
    assert parse_time(written) is None


def test_a_date_that_is_not_guessed_is_reported(project):
    store, day = Store(project), "01/02/2026"
    files = {
        "guardrails.jsonl": {"id": "g", "rule": "Measure.", "category": "a", "created": day},
        "run.jsonl": {"run": "r", "event": "run-open", "ts": day},
        "focus.jsonl": {"event": "start", "ts": day},
        "ways.jsonl": {"event": "way_fired", "way": "a", "session": "s", "ts": day},
    }
    paths = {str(store.write(name, record)) for name, record in files.items()}
    t = project.transcript()
    t.user("Hello", timestamp=day)
    t.say("Hello", timestamp=day)
    paths.add(str(project.install(t)))
    said = store.json("outcomes")["diagnostics"]
    assert {each["path"] for each in said if "such as 2026-09-12" in each["message"]} == paths


@pytest.mark.parametrize("epoch", ["9" * 30, "²", "-1"])
def test_a_clock_setting_that_is_no_time_is_ignored(monkeypatch, epoch):
    before = now()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
    assert before <= now() <= datetime.now(UTC)


def test_months_stay_english_in_a_host_with_another_locale():
    class German(date):
        def strftime(self, pattern):
            return super().strftime(pattern.replace("%b", "Okt").replace("%B", "Oktober"))

    assert in_english(German(2026, 10, 3), "%d %b, %B %Y") == "03 Oct, October 2026"


def test_a_log_that_is_one_array_is_reported_among_good_ones(project):
    store = Store(project)
    store.write("focus.jsonl", {"event": "start", "ts": "2026-09-13"})
    store.write("notes.jsonl", {"unrelated": True})
    path = store.write("run.jsonl", [{"run": "r", "event": "run-open"}])
    (problem,) = store.json("sessions")["diagnostics"]
    assert (problem["path"], "got `array`" in problem["message"]) == (str(path), True)


@pytest.mark.parametrize(
    ("yaml", "title"),
    [
        ("title: Daily note - {{date}}", "Daily note - {{date}}"),
        ('title: "Template,\n  named: {{title}}"', "Template, named: {{title}}"),
        ("title: Two\n \tlines", "Two lines"),
        ("title: {{title}}", "{{title}}"),
    ],
)
def test_front_matter_that_looks_like_a_template_keeps_its_words(project, yaml, title):
    project.page("a.md", f"---\n{yaml}\n---\n")
    assert Wiki(project.wiki).pages["a.md"].title == title


def test_any_spelling_of_a_weekday_is_passed_over():
    assert parse_time("Tues 15 Sep 2026") == parse_time("2026-09-15") is not None
