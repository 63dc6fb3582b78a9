"""The readable form of each kind of event. Made from the stored text, so old digests gain it."""
