"""Writing down how a lesson is delivered: in its page, and in the files that agents load."""
