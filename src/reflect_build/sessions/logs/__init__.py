"""Event logs and other systems' stores, which are read beside the transcripts."""
