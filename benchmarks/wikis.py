"""A wiki of any size, made of copies of a real one."""

import re
from pathlib import Path

# Plain copies would give every page namesakes, and send all their links to the first copy.
_NAMES = re.compile(
    r"(?m)\[\[[^\]|#\n]+?(?=(?:\.md)?[\]|#])"  # a wikilink's target
    r"|\]\((?!\w+:)[^)\n]+?(?=\.md[)#])"  # an ordinary link's
    r"|^title: *[\"']?[^\"'\n]+"
)


def copy_vault(shared: Path, into: Path, copies: int) -> None:
    """The first is the vault itself. Each other has its own names, and links within itself."""
    vault = shared / "data/vaults/large/wiki"
    for page in sorted(vault.rglob("*.md")):
        name, text = page.relative_to(vault), page.read_text(encoding="utf-8")
        _write(into / name, text)
        for n in range(2, copies + 1):
            renamed = name.with_stem(f"{name.stem}-v{n}")
            _write(into / f"volume-{n}" / renamed, _NAMES.sub(rf"\g<0>-v{n}", text))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
