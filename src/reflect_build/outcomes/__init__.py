"""How things turned out: what recurs, whether fixes held, and hypotheses."""
