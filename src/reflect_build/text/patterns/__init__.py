"""Regular expressions that cost less: to import, and to search with."""
