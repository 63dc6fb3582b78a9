"""The static site. The only package that knows MkDocs."""
