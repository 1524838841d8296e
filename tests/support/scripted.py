"""A chat model that follows a script and records what it is shown."""

from itertools import count

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

_numbers = count()


def calls(*named, text=""):
    """A reply that calls tools: calls(("weather", {"city": "Oslo"}))."""
    made = [{"name": name, "args": arguments, "id": f"call{next(_numbers)}"} for name, arguments in named]
    return AIMessage(text, tool_calls=made)


class Scripted(BaseChatModel):
    """Each entry of the script is a text, a message, an exception to raise, or a function of the prompt."""

    script: list = []  # noqa: RUF012
    prompts: list = []  # noqa: RUF012
    offered: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def will(self, *entries):
        self.script += entries
        return self

    @property
    def shown(self):
        """The last prompt, as one text."""
        return "\n".join(message.text for message in self.prompts[-1])

    @property
    def dialogue(self):
        """The last prompt's texts, without the system message and what was recalled."""
        return [message.text for message in self.prompts[-1][1:] if not message.text.startswith("(From memory")]

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool)["function"]["name"] for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.prompts.append(messages)
        self.offered.append(options.get("tools", []))
        entry = self.script.pop(0) if self.script else "Very well."
        entry = entry(messages) if callable(entry) else entry
        if isinstance(entry, Exception):
            raise entry
        reply = AIMessage(entry) if isinstance(entry, str) else entry
        reply.usage_metadata = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
        return ChatResult(generations=[ChatGeneration(message=reply)])
