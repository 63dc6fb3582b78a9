"""The commands that bring lessons to an agent, and show whether they worked."""
