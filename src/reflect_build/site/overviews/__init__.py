"""The pages that look across sessions and findings."""
