"""`search`: the words of a wiki and of its sessions."""
