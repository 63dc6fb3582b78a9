"""Finding sessions, and keeping their history. Sources are only ever read."""
