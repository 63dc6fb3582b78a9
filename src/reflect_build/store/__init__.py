"""What outlasts a run: session digests and the owner's decisions."""
