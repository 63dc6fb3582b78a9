"""The command line. Commands stay thin: they resolve settings, call a step and print."""

from reflect_build.cli.commands import main

__all__ = ["main"]
