"""Running the owner's agent, with stand-ins for the programs."""

from reflect_build.llm.chat import Answer, Question
from reflect_build.llm.headless import HeadlessChat, installed_agents
from tests.stand_ins import StandIn


def test_an_answer_comes_with_its_tokens(project, tmp_path):
    claude = StandIn(tmp_path, "claude", "{}")
    assert installed_agents(project.settings()) == ["claude"]
    chat = HeadlessChat("claude", None, project.settings())
    assert chat.ask(Question("Find lessons.", "A turn.", {})) == Answer("{}", 1200, 50)
    assert "Find lessons." in claude.calls[0].prompt
