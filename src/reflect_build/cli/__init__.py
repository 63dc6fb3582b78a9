"""The command line. Commands stay thin: they resolve settings, call a step and print."""

from reflect_build.cli.commands import reading, setting_up, writing
from reflect_build.cli.commands.checking import check
from reflect_build.cli.commands.hypotheses import hypothesis
from reflect_build.cli.commands.outcomes import outcomes, prevents
from reflect_build.cli.commands.searching import search
from reflect_build.cli.commands.site import site
from reflect_build.cli.commands.sweeping import inputs, main, nonce, sweep

__all__ = ["main"]

main.add_command(site)
for command in (sweep, nonce, inputs, *writing.COMMANDS, *reading.COMMANDS, *setting_up.COMMANDS):
    main.add_command(command)
for command in (outcomes, prevents, hypothesis):
    main.add_command(command)
main.add_command(check)
main.add_command(search)
