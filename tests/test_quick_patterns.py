"""Patterns that cost less find what `re` finds."""

import gc
import pickle
import re
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import reflect_build
from reflect_build.text.patterns.lazy import Lazy, regex
from reflect_build.text.patterns.sieve import READ_ALIKE, Sieved


def test_a_pattern_is_compiled_only_when_it_is_used():
    broken = regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("")


def test_a_pattern_keeps_its_flags_and_can_be_sent_to_a_worker():
    unused, used = regex("a+", re.IGNORECASE), regex("a+", re.IGNORECASE)
    assert used.findall("bAa") == ["Aa"]
    for each in (unused, used):
        assert pickle.loads(pickle.dumps(each)).sub("-", "bAa") == "b-"


@pytest.mark.slow
def test_every_pattern_of_ours_compiles():
    """Importing its module does not show that."""
    sources = Path(reflect_build.__file__).parent
    for file in sources.rglob("*.py"):
        if "import regex" in file.read_text(encoding="utf-8"):
            import_module(".".join(file.relative_to(sources.parent).with_suffix("").parts))
    ours = [each for each in gc.get_objects() if type(each) is Lazy and each.pattern != "("]
    assert len(ours) > 300
    for each in ours:
        each.search(each.pattern[:0])


def test_no_group_is_possessive():
    """Python before 3.11.5, as in Debian 12, can match one wrongly. Write `(?>(?:a|b)*)`."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert possessive.search("(?:a|b){1,9}+")
    files = Path(reflect_build.__file__).parent.rglob("*.py")
    assert not [file for file in files if possessive.search(file.read_text(encoding="utf-8"))]


def test_what_is_sieved_beyond_ascii_holds_no_letter_or_space():
    beyond = "".join(re.findall(f"[{READ_ALIKE}]", "".join(map(chr, range(128, 0x20000)))))
    assert "→" in beyond
    assert not re.search(r"[\w\s]", beyond)


def every_sieved_pattern():
    sources = Path(reflect_build.__file__).parent
    for file in sorted(sources.rglob("*.py")):
        if " = Sieved(" in file.read_text(encoding="utf-8"):
            parts = file.relative_to(sources.parent).with_suffix("").parts
            for name, value in vars(import_module(".".join(parts))).items():
                if isinstance(value, Sieved):
                    yield pytest.param(value, id=f"{file.stem}.{name}")


@pytest.mark.slow
@pytest.mark.parametrize("sieved", list(every_sieved_pattern()))
@settings(max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_sieve_lets_every_match_through(sieved, data):
    alphabet = st.characters(max_codepoint=127) | st.sampled_from(sorted(set(sieved.pattern)))
    alphabet |= st.just("\u276f")
    text = data.draw(st.from_regex(sieved.pattern, alphabet=alphabet))
    found = [match.span() for match in re.finditer(sieved.pattern, text)]
    assert sieved.search(text).span() == found[0]
    assert [match.span() for match in sieved.finditer(text)] == found


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"a$", "a\n"),
        (r"a\sb", "a\x0bb"),
        (r"a\wb", "aéb"),
        (r"a.b", "a\ud800b"),
        (r"a\Wb", "a→b"),
        (r"(?i)k", "\u212a"),
    ],
)
def test_a_sieve_allows_for_what_re2_reads_otherwise(pattern, text):
    assert Sieved(pattern).search(text)
    assert not Sieved(pattern).search("z")
