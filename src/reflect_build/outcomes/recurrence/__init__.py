"""What comes back across sessions, and whether what was written down stopped it."""
