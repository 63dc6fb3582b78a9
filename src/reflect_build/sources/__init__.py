"""One reader per format, discovery and redaction. Sources are only ever read."""
