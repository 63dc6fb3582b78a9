"""The owner's answer: the saved plan, reading a selection, and carrying it out."""
