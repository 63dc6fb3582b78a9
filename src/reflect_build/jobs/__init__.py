"""The steps that the command line and the API share. Each is written once, and prints nothing."""
