"""The local embedder, and clients for a model or command that the owner has configured."""
