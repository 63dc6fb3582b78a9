"""The wiki's own pages."""
