"""`check`: faults in a wiki, each with its file and line."""
