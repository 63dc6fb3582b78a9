"""What branches that are not merged yet have written. Git would stop at a second write there."""

import re
from functools import cache
from pathlib import Path

from reflect_build.system.checkouts import checkout_of
from reflect_build.wiki.project_files import name_key
from reflect_build.wiki.vault import Wiki


class OtherBranches:
    def __init__(self, wiki: Wiki) -> None:
        self._wiki = wiki
        self._checkout = checkout = checkout_of(wiki.folder)
        self._changed = {}
        if checkout:
            names = checkout.unmerged_log(wiki.folder, "--name-only", "-z").split("\0")
            self._changed = {name_key(str(checkout.top / n)): checkout.top / n for n in names}
        self.findings_on = cache(self._findings_on)

    def hold(self, name: str) -> bool:
        """After a squash or a cherry-pick their commits stay unmerged, but the page has it all."""
        if page := self._wiki.pages.get(name):
            return any(finding not in page.text for finding in self.findings_on(name))
        return bool(self._theirs(name))

    def _findings_on(self, name: str) -> list[str]:
        if not (self._checkout and (file := self._theirs(name))):
            return []
        patches = self._checkout.unmerged_log(file, "--patch", "--no-color", "--no-textconv")
        return re.findall(r"(?m)^\+.*, finding `(\w+)`", patches)

    def _theirs(self, name: str) -> Path | None:
        return self._changed.get(name_key(str(self._wiki.folder / name)))
