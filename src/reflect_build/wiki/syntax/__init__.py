"""Markdown and front matter as Obsidian reads them, and text made safe to put there."""
