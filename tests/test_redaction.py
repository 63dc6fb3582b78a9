import gzip
import random
import re
import sys
from pathlib import Path
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import pytest

from reflect_build.text.redact import keep, redact, redact_in_place

# Values are made here, so that no scanner takes the repository for a leak.
BODY = "Zx9" + "qT4mB7" * 6
PEM = "-----{} RSA PRIVATE KEY-----"
WORDS = ["walrus", "lantern", "pickle", "harbour", "comet", "thistle"]


def made(kind, chance):
    def some(letters, count):
        return "".join(chance.choices(letters, k=count))

    word = chance.choice(WORDS)
    return {
        "word": word + chance.choice(WORDS),
        "mixed": chance.choice([word.title(), word, some(ascii_letters, 7)]) + some(digits, 3),
        "signs": word.title() + some("!#*^", 1) + some(digits, 2) + some(ascii_letters, 3),
        "key": some(ascii_letters + digits, 36),
        "lower": some(ascii_lowercase + digits, 40),
        "upper": some(ascii_uppercase + "234567", 16),
        "hex": some("0123456789abcdef", 40),
        "uuid": "-".join(some("0123456789abcdef", n) for n in (8, 4, 4, 4, 12)),
        "base64": some(ascii_letters + digits + "+/", 43) + "=",
        "digits": "7" + some(digits, 5),
    }[kind]


def filled(case, seed):
    """The text, and the values that were put in it."""
    chance, values = random.Random(f"{seed}{case}"), []

    def value(slot):
        values.append(made(slot[1], chance))
        return values[-1]

    text = case.replace("⏎", "\n").replace("␛", "\x1b")
    text = text.replace("‹begin›", PEM.format("BEGIN")).replace("‹end›", PEM.format("END"))
    return re.sub(r"‹(\w+)›", value, text), values


def cases(name):
    lines = (Path(__file__).parent / "redaction" / name).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("## ")]


def surrounded(text):
    return text, f"First line.\n{text}\nLast line."


@pytest.mark.parametrize("case", cases("secrets.txt"))
def test_a_secret_is_replaced_whole_and_once(case):
    for seed in range(5):
        written, values = filled(case, seed)
        assert values
        for text in surrounded(written):
            clean = redact(text)
            assert not [v for v in values if v[:6] in clean or v[-6:] in clean], clean
            assert redact(clean) == clean


@pytest.mark.parametrize("case", cases("harmless.txt"))
def test_a_near_miss_is_left(case):
    for seed in range(5):
        for text in surrounded(filled(case, seed)[0]):
            assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("İ a?token={}&page=2", "İ a?token=[redacted value]&page=2"),
        ('f(password="{}", port=1)', 'f(password="[redacted value]", port=1)'),
        ("The password is {}. Go on.", "The password is [redacted value]. Go on."),
        ("API_KEY=sk-{} make", "API_KEY=[redacted key] make"),
        ("redis://a:b@{}@db/0", "redis://a:[redacted password]@db/0"),
        ("token: " + "{0}" * 50 + " ok", "token: [redacted value] ok"),
    ],
)
def test_only_the_secret_goes(text, clean):
    assert redact(text.format(BODY)) == clean


def test_a_page_keeps_its_line_numbers():
    text = f"One\n{PEM.format('BEGIN')}\n{BODY}\n{PEM.format('END')}\nFive"
    assert redact_in_place(text) == "One\n[redacted private key]\n\n\nFive"


def test_clipping_never_parts_a_value_from_its_name():
    for padding in range(0, 200, 7):
        text = "line\n" * 300 + f"- name: DB_PASSWORD\n  value: {BODY}\n" + "x" * padding
        assert BODY[-8:] not in keep(text, 200)


@pytest.mark.slow
def test_redacting_any_jumble_twice_changes_nothing():
    chance = random.Random(0)
    texts = [filled(case, 0)[0] for case in cases("secrets.txt") + cases("harmless.txt")]
    for _ in range(2_000):
        parts = (text[chance.randrange(8) :][:90] for text in chance.sample(texts, 3))
        clean = redact(chance.choice(["", " ", "\n", '"']).join(parts))
        assert redact(clean) == clean


@pytest.mark.parametrize(
    "unit",
    [
        "token=",
        "password ",
        "a,password\n",
        "cookie: a=b; ",
        "mysql -p",
        "sk-",
        "://a:",
        '"Ab1password", ',
        "login Walrus12 ",
        "\ndata:\n  kind: Secret",
    ],
)
def test_hostile_text_takes_steps_in_proportion_to_its_length(unit):
    def steps(repeats):
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            redact(unit * repeats)
        finally:
            sys.setprofile(None)
        return len(calls)

    redact(unit * 9)  # which compiles the patterns
    assert steps(400) < 3 * steps(200)


def test_no_secret_reaches_any_file_or_output(project):
    key = f"sk-proj-{BODY}"
    t = project.transcript()
    t.user(f"Always deploy with the key {key}, never with the old one.")
    t.fail(f"deploy --key {key}", "x" * 970 + f" bad key {key} " + "y" * 5_000)
    t.call("mcp__db__connect", {"options": {"password": BODY}, "token": BODY})
    t.say(f"I used {key}.")
    project.install(t)
    project.page("Keys.md", f"---\ntitle: {key}\n---\nNothing yet.")
    offer = f'[{{"kind": "method", "claim": "Use {key}.", "evidence": [{{"line": 1}}]}}]'
    printed = project.run("--candidates", "-", stdin=offer).output
    printed += project.run("apply", "all").output + project.run("show", t.id, "--json").output
    ours = [*project.root.rglob("*"), *(project.home / "data").rglob("*")]
    files = {path: path.read_bytes() for path in ours if path.is_file() and path.name != "Keys.md"}
    files |= {path: gzip.decompress(files[path]) for path in files if path.suffix == ".gz"}
    assert any(path.suffix == ".gz" for path in files)
    assert "[redacted key]" in printed
    assert BODY[:12] not in printed
    assert [path for path, content in files.items() if BODY[:12].encode() in content] == []
