"""`memory_tools`: `recall` and `remember` for any agent."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException, tool
from langgraph.runtime import get_runtime

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import checked_name, checked_shared
from threadkeep.memory.turn import owners, searching
from threadkeep.memory.turn.converting import recall_artifact
from threadkeep.nodes.setup import ADMITTED_USER, names_in, setting
from threadkeep.settings import DEFAULT_PROMPT_TOKENS


def memory_tools(db: str | os.PathLike[str] | Memory | None = None, *, shared: Sequence[str] = ()) -> list[BaseTool]:
    """The user comes from the run's config or context. No argument names one, so the model cannot choose."""
    others = checked_shared(shared)
    memory = db if isinstance(db, Memory) else Memory(db)

    @tool(description=searching.PURPOSE, response_format="content_and_artifact")
    def recall(
        query: Annotated[str, searching.QUERY],
        config: RunnableConfig,
        since: Annotated[str | None, searching.DATES["since"]] = None,
        until: Annotated[str | None, searching.DATES["until"]] = None,
    ) -> tuple[str, dict[str, Any]]:
        user, thread = _user_of(memory, config), str(setting("thread_id", config, None))
        try:
            found = searching.search(memory, user, thread, query, since, until, DEFAULT_PROMPT_TOKENS, others)
        except InputError as error:
            raise ToolException(str(error)) from error
        return found.text, recall_artifact(found)

    @tool
    def remember(
        text: Annotated[str, 'In the user\'s voice: "My sister Ana lives in Porto."'], config: RunnableConfig
    ) -> str:
        """Keep something for later conversations, when the user asks you to. Make it clear without this one."""
        user = _user_of(memory, config)
        try:
            searching.keep_note(memory, user, text)
        except InputError as error:
            raise ToolException(str(error)) from error
        return "It is remembered."

    recall.handle_tool_error = remember.handle_tool_error = True
    return [recall, remember]


def _user_of(memory: Memory, config: RunnableConfig) -> str:
    context = None
    with suppress(RuntimeError, AttributeError):  # outside a graph there is no runtime
        context = get_runtime().context
    if (user := setting("user_id", config, context) or setting(ADMITTED_USER, config, None)) is not None:
        return checked_name(user, "user_id")
    if setting("thread_id", config, None) is None:
        raise InputError('The memory tools need a user. Pass config={"configurable": {"user_id": "ana"}}.')
    return owners.admit(memory, names_in(config, context)[0], None, claim=False)
