"""Everything that can be worked out again. Deleting it changes only the speed."""
