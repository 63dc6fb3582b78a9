"""The commands, and their catalogue: where each is, and how `--help` lists it."""

from typing import NamedTuple


class Entry(NamedTuple):
    module: str
    summary: str  # with no comma, at which fish would end it


SECTIONS = {
    "Every day": {
        "sessions": Entry("commands.listing", "List sessions with their tokens and cost."),
        "search": Entry("commands.searching", "Search the wiki and the sessions."),
        "add": Entry("commands.noting", "Record a note of your own."),
        "site": Entry("commands.site", "Build the site. --open shows it."),
        "undo": Entry("commands.writing", "Reverse the last write."),
    },
    "Set up": {
        "demo": Entry("commands.setting_up", "Try it all on an invented project."),
        "init": Entry("commands.setting_up", "Start a wiki and add /reflect to your agents."),
        "connect": Entry("loop.connecting", "Install the hooks that bring lessons to your agents."),
        "reflector": Entry("commands.reflecting", "Show or choose who reads your sessions."),
        "completion": Entry("commands.setting_up", "Print tab completion for your shell."),
        "doctor": Entry(
            "commands.diagnosing", "Say what was found for each agent and what to do next."
        ),
    },
    "Review step by step": {
        "sweep": Entry("commands.sweeping", "Preview the proposals without writing them."),
        "why": Entry("commands.deciding", "Show the exchange behind a proposal."),
        "reword": Entry("commands.deciding", "Put a proposal in your own words."),
        "apply": Entry(
            "commands.writing", 'Write those that you choose. For example: apply "1 and 3".'
        ),
        "queue": Entry("commands.writing", "Add a proposal's next step to IDEAS.md."),
    },
    "See what happened": {
        "show": Entry("commands.reading", "Print where one session's time and money went."),
        "recap": Entry("commands.recapping", "Have a model sum up sessions."),
        "rules": Entry("loop.ruling", "Report which rules and lessons are followed."),
        "outcomes": Entry(
            "commands.outcomes", "Report whether fixes held and what keeps coming back."
        ),
    },
    "Look after lessons and the wiki": {
        "deliver": Entry("loop.delivering", "Change how a lesson reaches your agents."),
        "allow": Entry("loop.hooking", "Let one call past a guard."),
        "prevents": Entry("commands.outcomes", "Say what a page or rule should prevent."),
        "hypothesis": Entry("commands.hypotheses", "Record a prediction or settle one."),
        "check": Entry("commands.checking", "Check the wiki for dead links and other faults."),
        "retract": Entry("commands.noting", "Withdraw a finding for good."),
        "forget": Entry("commands.reading", "Delete what is stored of a session."),
    },
    "For agents and scripts": {
        "reflect": Entry("commands.reflecting", "Take one step of /reflect."),
        "nonce": Entry(
            "commands.sweeping", "Print a marker by which a session finds its own transcript."
        ),
        "hook": Entry("loop.hooking", "Answer an agent's hook."),
        "inputs": Entry("commands.sweeping", "Write the files for a separate reflecting agent."),
        "handoff": Entry("commands.writing", "Note that a run has taken an open issue's fix."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
