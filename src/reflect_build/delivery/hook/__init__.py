"""What runs when an agent calls `reflect-build hook`. Only `indexing` may import anything slow."""
