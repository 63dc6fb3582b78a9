"""The coding agents: one table of what is known of each, and one folder to read each."""
