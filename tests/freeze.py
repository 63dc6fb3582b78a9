"""`python -m tests.freeze NAME` saves what this version stores, for later versions to open.

It runs whichever `reflect_build` Python finds, in an invented place. Never remake an old one.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from tests.transcripts import Transcript

FROZEN = Path(__file__).parent / "frozen"
PLACE = "/tmp/invented"
EPOCH = 1_790_000_000
DOT = "dot-"  # so that git, and copies that leave out hidden files, keep them
CLAIMS = APPROVED, STRUCK, WAITING, DEFECT = (
    "Invoices are archived quarterly.",
    "Fonts are served locally.",
    "The logo stays monochrome.",
    "The deploy script skips the last host.",
)
OFFERS = json.dumps(
    [
        {"kind": "defect" if c == DEFECT else "context", "claim": c, "evidence": [{"quote": c}]}
        for c in CLAIMS
    ]
)
GONE_TURN = "Round each invoice line before adding up."
RECAPPED = "You asked for invoice lines to be rounded."
COUNTERFACTUAL = "Timing each stage first"
REFUSED = "git push --force"
_DISPOSABLE = {"cache", ".cache", "reflect-site", "lock", "site-lock", "bin"}
_START = datetime(2026, 9, 20, 9, tzinfo=UTC)
KEPT, GONE = (Transcript(f"{PLACE}/shop", name, _START) for name in ("kept", "gone"))


def run(*arguments, stdin=None):
    home = {"HOME": PLACE, "XDG_DATA_HOME": f"{PLACE}/data", "TZ": "UTC"}
    flags = () if arguments[0] == "hook" else ("--offline", "--json")
    done = subprocess.run(
        [sys.executable, "-m", "reflect_build", *arguments, *flags],
        cwd=f"{PLACE}/shop",
        env=home | {"SOURCE_DATE_EPOCH": str(EPOCH), "PYTHONPATH": os.getenv("PYTHONPATH", "")},
        input=stdin and stdin.encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


def use_the_product():
    for claim in CLAIMS:
        KEPT.user(claim)
        KEPT.say("Understood.")
    GONE.user(GONE_TURN)
    GONE.fail("pytest", "bash: pytest: command not found")
    GONE.reject("npm install", "use pnpm")
    GONE.edit("invoice.py")
    GONE.user("Summary:\n1. Primary Request and Intent:\n   Round lines.", isCompactSummary=True)
    _, gone = (t.write(Path(PLACE, ".claude/projects/shop")) for t in (KEPT, GONE))
    Path(PLACE, "shop/wiki").mkdir(parents=True)
    run("site")
    sentence = {"about": "asked", "text": RECAPPED, "evidence": [{"line": 1, "quote": GONE_TURN}]}
    answer = json.dumps({"recap": {"title": "Rounding invoices", "sentences": [sentence]}})
    reflector = shlex.join([sys.executable, "-c", f"open(0).read(); print({answer!r})"])
    run("recap", GONE.id, "--reflector", "command", "--command", reflector)
    gone.unlink()
    added = run("hypothesis", "add", "The cache will halve the build.", "--probability", "0.9")
    run("hypothesis", "settle", "cache", "corrected", "--costly")
    run("prevents", "log.md", "command: npm install", "--since", "2026-09-01")
    ideas = [{"instead": COUNTERFACTUAL, "predicted": "Tests would likely have stood out"}]
    simulations = json.dumps([{"hypothesis": added["id"], "counterfactuals": ideas}])
    run("outcomes", "--simulations", "-", stdin=simulations)
    plan = run("sweep", "--reflector", "none", "--candidates", "-", stdin=OFFERS)
    n = {candidate["claim"]: candidate["n"] for candidate in plan["candidates"]}
    run("apply", f"{n[APPROVED]}, {n[DEFECT]}, strike {n[STRUCK]}, defer {n[WAITING]}")
    run("deliver", APPROVED, "rule")
    run("deliver", DEFECT, "guard", "--guard", f"command: {REFUSED}")
    run("connect", "claude")
    call = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": REFUSED},
    }
    run("hook", "claude", stdin=json.dumps(call | {"session_id": KEPT.id, "cwd": KEPT.cwd}))


def freeze(target):
    target.mkdir()
    for path in Path(PLACE).rglob("*"):
        parts = path.relative_to(PLACE).parts
        names_this_machine = path.name.startswith(("index-", "connections."))
        if path.is_file() and not (names_this_machine or _DISPOSABLE & set(parts)):
            copy = target.joinpath(*(DOT + p[1:] if p[0] == "." else p for p in parts))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


if __name__ == "__main__":
    Path(PLACE).mkdir()
    try:
        use_the_product()
        freeze(FROZEN / sys.argv[1])
    finally:
        shutil.rmtree(PLACE)
