"""What is kept off the public site, and the last look that makes sure of it."""
