"""How pages look: Material's shells, our templates, and Markdown as HTML."""
