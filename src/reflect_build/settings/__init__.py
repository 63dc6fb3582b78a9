"""Flags, settings files and defaults, resolved once."""
