"""The owner's own say over a project's guards, which no page and no pull can change."""

import os

from reflect_build.delivery.hook.memory import Facts, mark_of

PASS_LASTS_S = 15 * 60


class Switches:
    def __init__(self, project_folder: str) -> None:
        self._facts = Facts(os.path.join(project_folder, "guards"))

    def is_off(self, key: str) -> bool:
        return f"off-{key}" in self._facts.names

    def turn(self, key: str, *, on: bool) -> None:
        self._facts.drop(f"pass-{key}")
        (self._facts.drop if on else self._facts.add)(f"off-{key}")

    def give_pass(self, key: str) -> None:
        self._facts.drop(f"pass-{key}")
        self._facts.add(f"pass-{key}")

    def has_pass(self, key: str) -> bool:
        return self._facts.age_s(f"pass-{key}") < PASS_LASTS_S

    def use_pass(self, key: str) -> bool:
        return self._facts.drop(f"pass-{key}")

    def learn_of(self, key: str, signature: str) -> bool:
        """True the first time that the owner meets this guard."""
        return self._facts.add(f"known-{key}-{mark_of(signature)}")
