"""The one gate that every finding passes, whoever proposed it."""
