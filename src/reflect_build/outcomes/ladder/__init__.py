"""Lessons that should reach the agent more firmly, and rules that no longer earn their place."""
