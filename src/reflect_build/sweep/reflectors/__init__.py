"""Reflectors propose drafts. None of them verifies, routes or writes."""
