"""The command line. Commands stay thin: they resolve settings, call a step and print."""

from reflect_build.cli.group import main

__all__ = ["main"]
