"""The input tokens of a coding agent, with the middleware and without: eight turns of five calls with large results.

uv run python benchmarks/coding_agent.py

A prompt counts as cached as far as it begins like an earlier one, in whole messages. Cached tokens cost a tenth.
"""

import random
import tempfile
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver

from threadkeep import Memory, ThreadkeepMiddleware
from threadkeep.models.tokens import estimate_tokens

TURNS, CALLS, LINES = 8, 5, 160
WORDS = ["order", "total", "price", "cart", "user", "tax", "item", "stock", "invoice", "refund", "rate", "label"]
SYSTEM = "You are a coding agent. Read the files that you need, make the change, and say what you did. " * 40
PAST = ["I work at a tea shop.", "The invoice module rounds tax half up.", "Refunds go through the ledger."]


def read_file(path: str) -> str:
    """Read a source file."""
    chance = random.Random(path)
    return "\n".join("{}_{} = compute_{}({}, {})".format(*chance.choices(WORDS, k=5)) for _ in range(LINES))


class Meter(BaseChatModel):
    """Calls the tool five times a turn, and counts what it is sent."""

    total: int = 0
    uncached: int = 0
    calls: int = 0
    seen: set = set()  # noqa: RUF012
    _llm_type = "meter"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[getattr(tool, "name", "") for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **_) -> ChatResult:
        prefix = hash(tuple(tools))
        for message in messages:
            text = message.text + "".join(str(call["args"]) for call in getattr(message, "tool_calls", ()))
            prefix, tokens = hash((prefix, message.type, text)), estimate_tokens(text)
            self.total, self.uncached = self.total + tokens, self.uncached + tokens * (prefix not in self.seen)
            self.seen.add(prefix)
        self.calls += 1
        call = {"name": "read_file", "args": {"path": f"shop/{self.calls}.py"}, "id": f"call{self.calls}"}
        reply = AIMessage("", tool_calls=[call]) if self.calls % (CALLS + 1) else AIMessage("I made the change. " * 20)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def cost(name: str, middleware: list, plain: float | None = None) -> float:
    model = Meter(seen=set())
    agent = create_agent(model, [read_file], system_prompt=SYSTEM, middleware=middleware, checkpointer=InMemorySaver())
    for number in range(TURNS):
        request = f"Change how the {WORDS[number]} is worked out on an invoice."
        agent.invoke({"messages": [("user", request)]}, {"configurable": {"thread_id": "t", "user_id": "u"}})
    paid = model.uncached + (model.total - model.uncached) / 10
    share, ratio = model.uncached / model.total, paid / (plain or paid)
    print(f"{name}: {model.total:,} input tokens, {share:.0%} uncached; {ratio:.2f} of the plain agent's cost")
    return paid


def main() -> None:
    plain = cost("plain", [])
    with tempfile.TemporaryDirectory() as folder:
        for number, past in enumerate(([], PAST)):
            for name, sizes in (("default", {}), ("whole window", {"window": 1_000, "prompt_tokens": 400_000})):
                with Memory(Path(folder, f"{name}{number}.db")) as memory:
                    memory.add("u", [{"text": text, "thread": "earlier"} for text in past])
                    user = "a user with a past" if past else "a new user"
                    cost(f"{name}, {user}", [ThreadkeepMiddleware(memory, **sizes)], plain)


if __name__ == "__main__":
    main()
