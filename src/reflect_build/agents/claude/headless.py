"""Claude Code, headless."""

from reflect_build.agents.recipes import FailedError, Prompt, Recipe, Reply, Room, objects_in

_FLAGS = (
    "--safe-mode",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
)


class Headless(Recipe):
    provider = "Anthropic"
    login = "the login that Claude Code has"
    how_to_log_in = "Run `claude auth login`"

    def check(self, room: Room) -> None:
        pass

    def ask(self, room: Room, prompt: Prompt) -> Reply:
        model = [f"--model={self.owner.model}"] if self.owner.model else []
        done = room.run(
            *("-p", *_FLAGS, "--tools", "", "--output-format", "json", *model),
            *("--system-prompt-file", room.file("instructions.md", prompt.instructions)),
            stdin=prompt.material,
            variables={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"},
        )
        result = (objects_in(done.stdout) or [{}])[-1]
        if done.status or result.get("is_error"):
            raise FailedError(result.get("result") or done.stderr)
        usage = result["usage"]
        sent = sum(n for key, n in usage.items() if key.endswith("input_tokens"))
        return Reply(result["result"], sent, usage["output_tokens"])
