"""Whether each rule and delivered lesson is followed, and what it costs."""
