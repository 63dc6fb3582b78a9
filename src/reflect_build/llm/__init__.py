"""Models: the local embedder, and whatever answers a prompt, within a budget."""
