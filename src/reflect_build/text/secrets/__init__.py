"""Finding secrets in text. `text/redact.py` replaces what is found here."""
