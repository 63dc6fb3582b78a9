"""What settled hypotheses teach. docs/hypotheses.md has the formulas."""
