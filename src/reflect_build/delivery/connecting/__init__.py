"""Installing the hooks and the skill in an agent's settings, and taking them out again."""
