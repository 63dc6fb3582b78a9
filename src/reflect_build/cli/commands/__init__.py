"""The commands, grouped by what they do to the project."""
