"""What sessions and runs cost and wasted: pure functions of records."""
