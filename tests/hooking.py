"""An agent's side of a hook, for a connected project with lessons written by hand."""

from reflect_build.delivery.hook.entry import reply_to
from reflect_build.delivery.trust import trust
from reflect_build.text.plain import fingerprint


def lesson_lines(words, triggers="", guard="", way=""):
    lines = [f"- **Lesson**: {words}", f"- **Deliver**: {way or ('guard' if guard else 'recall')}"]
    lines += [f"- **Triggers**: `{triggers}`"] if triggers else []
    lines += [f"- **Guard**: `{guard}`"] if guard else []
    return "\n".join(lines) + "\n"


class Agent:
    def __init__(self, project, name="claude", session="s1", cwd=None):
        self.project, self.name, self.session = project, name, session
        self.cwd = cwd or project.root

    def connected(self):
        self.project.wiki.mkdir(exist_ok=True)
        trust(self.project.settings())
        return self

    def teach(self, words, triggers="", guard="", way="", page=None):
        key = fingerprint(words)
        text = f"# Lesson\n\n{lesson_lines(words, triggers, guard, way)}"
        self.project.page(page or f"concepts/{key}.md", text)
        return key

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": self.session, "cwd": str(self.cwd)} | fields

    def send(self, name, **fields):
        return reply_to([self.name], self.event(name, **fields))

    def told(self, name, **fields):
        return self.send(name, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    def prompt(self, text, **fields):
        return self.told("UserPromptSubmit", prompt=text, **fields)

    def call(self, tool="Bash", **arguments):
        reply = self.send("PreToolUse", tool_name=tool, tool_input=arguments)
        return reply.get("hookSpecificOutput", {})

    def decision(self, command):
        return self.call(command=command).get("permissionDecision")
