"""Tags are stored in digests and in git, so renaming a class must not change one."""

from typing import get_args

import pytest

from reflect_build.records.session import Event
from reflect_build.sweep.review.decisions import Decision, Review

TAGGED = [*get_args(Event), Decision, Review]


def test_the_tags_are_those_of_the_first_release():
    tags = [kind.__struct_config__.tag for kind in TAGGED]
    assert tags == ["Turn", "Reply", "Call", "Compaction", "Notice", "decision", "review"]


@pytest.mark.parametrize("kind", TAGGED)
def test_a_tag_survives_a_new_name(kind):
    class Renamed(kind):
        pass

    assert Renamed.__struct_config__.tag == kind.__struct_config__.tag
