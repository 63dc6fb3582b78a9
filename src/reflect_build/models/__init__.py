"""Local models. Nothing here sends text anywhere."""
