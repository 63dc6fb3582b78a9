"""From sessions to a plan, and from the owner's answer to a write."""
