"""Text in and out: decoding, redaction, words, shell commands and YAML. Imports nothing of ours."""
