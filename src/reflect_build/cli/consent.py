"""Saying what running the owner's agent means, and asking whether we may."""

import textwrap

from reflect_build.cli.output import Output
from reflect_build.jobs.consulting import Proposal


def show_terms(proposal: Proposal, output: Output) -> None:
    terms = proposal.terms
    also = f" It also sends {', '.join(terms.also_sent)}." if terms.also_sent else ""
    now = f"About {round(proposal.tokens, -2):,} tokens now. " if proposal.tokens else ""
    rows = {
        "Program": f"{terms.program}, with no tools",
        "Provider": terms.provider,
        "Login": terms.login,
        "Sent": "Excerpts of the sessions being swept, other agents' sessions included, and close"
        " passages of your wiki, docs, rules and agents' memory. Secrets are redacted by pattern."
        + also,
        "Size": f"{now}Each run says how much first, and has a cap.",
        "Terms": "The provider's terms and usage limits apply, and it may charge you.",
    }
    for name, text in rows.items():
        label = f"  {name:10}"
        output.say(
            textwrap.fill(text, 79, initial_indent=label, subsequent_indent=" " * len(label))
        )


def ask_consent(proposal: Proposal, output: Output) -> bool | None:
    output.say("Your own agent finds far better lessons than the built-in rules do.", bold=True)
    show_terms(proposal, output)
    output.say("You are asked once. `reflect-build reflector agent` or `builtin` changes it.")
    while True:
        try:
            answer = input("Use it? [y/n] ").strip().lower()
        except (EOFError, UnicodeDecodeError):
            output.say()
            return None
        if answer in ("y", "yes", "n", "no"):
            output.say()
            return answer.startswith("y")
