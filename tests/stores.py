"""Builds invented hypothesis stores."""

import json

SUBJECTS = "cache index queue mirror router parser ledger beacon kettle lantern".split()  # noqa: SIM905


def record(n, confidence, outcome, **more):
    return {
        "id": f"h{n}",
        "title": f"Bet {n}",
        "claim": f"The {SUBJECTS[n % len(SUBJECTS)]} will cope with the load.",
        "stage": "resolved" if outcome else "active",
        "horizon": "short",
        "type": "calibration",
        "category": "builds",
        "position": "YES",
        "formed_date": "2026-09-01",
        "outcome_date": f"2026-09-{n + 2:02}",
        "confidence": confidence,
        "outcome": outcome,
    } | more


class Store:
    def __init__(self, project):
        self.project, self.folder = project, project.home / "world"

    def write(self, name, *records):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        lines = (each if isinstance(each, str) else json.dumps(each) for each in records)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    def json(self, *arguments, **options):
        return self.project.json(*arguments, "--events", self.folder, **options)

    def outcomes(self, *records):
        if records:
            self.write("pipeline.jsonl", *records)
        return self.json("outcomes")

    def hypotheses(self, *records):
        return {each["id"]: each for each in self.outcomes(*records)["hypotheses"]}

    def candidates(self, *records):
        if records:
            self.write("pipeline.jsonl", *records)
        return self.json("sweep", "--all")["candidates"]
