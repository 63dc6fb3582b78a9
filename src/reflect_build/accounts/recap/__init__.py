"""What the record proves of a session: its commits, its tests, its troubles and its ending."""
