"""What the owner asked for, which work follows from it, and which was a detour."""
