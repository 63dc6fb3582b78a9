"""Fixes, patterns and hypotheses, as JSON and as text."""
