"""Readers for the hypothesis stores of Claude-Mind and systems like it."""
