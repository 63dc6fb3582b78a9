"""What we keep in a wiki: issues, hypotheses, signatures and provenance."""
