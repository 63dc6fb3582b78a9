"""Redacting history again, when our rules or the owner's patterns change."""
