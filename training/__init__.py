"""Fits and cross-validates the lesson model. See docs/lesson-model.md."""
