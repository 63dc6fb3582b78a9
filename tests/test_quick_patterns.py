"""Patterns that cost less find what `re` finds."""

import pickle
import re

import pytest

from reflect_build.text.patterns.lazy import regex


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
