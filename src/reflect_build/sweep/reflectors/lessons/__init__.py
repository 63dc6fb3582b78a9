"""The parts of the owner's-words detector. docs/lesson-model.md explains how they fit."""
