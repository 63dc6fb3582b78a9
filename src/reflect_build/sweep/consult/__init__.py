"""Consulting a model or a command, as reflector, judge or critic. Its answers are only data."""
