"""`memory_tools`: `recall` and `remember` for any agent."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException, tool
from langgraph.runtime import get_runtime

from threadkeep.errors import InputError
from threadkeep.memory import recall_tool
from threadkeep.memory.api import Memory, turns_of
from threadkeep.memory.archive.inputs import checked_name, checked_shared
from threadkeep.memory.langchain_messages import recall_artifact
from threadkeep.memory.recall_tool import ARGUMENTS
from threadkeep.nodes.acting import calling_turn
from threadkeep.nodes.setup import names_in, setting
from threadkeep.settings import DEFAULT_PROMPT_TOKENS


def memory_tools(db: str | os.PathLike[str] | Memory | None = None, *, shared: Sequence[str] = ()) -> list[BaseTool]:
    """The user comes from the run's config or context. No argument names one, so the model cannot choose."""
    others = checked_shared(shared)
    memory = db if isinstance(db, Memory) else Memory(db)

    @tool(description=recall_tool.PURPOSE, response_format="content_and_artifact")
    def recall(
        config: RunnableConfig,
        query: Annotated[str, ARGUMENTS["query"]] = "",
        since: Annotated[str | None, ARGUMENTS["since"]] = None,
        until: Annotated[str | None, ARGUMENTS["until"]] = None,
        page: Annotated[int | None, ARGUMENTS["page"]] = None,
        id: Annotated[str | None, ARGUMENTS["id"]] = None,
    ) -> tuple[str, dict[str, Any]]:
        user, thread = _user_of(memory, config), str(setting("thread_id", config, None))
        arguments = {"query": query, "since": since, "until": until, "page": page, "id": id}
        shown = turn.whole_in_prompt if (turn := calling_turn.get()) else ()
        try:
            text, quoted = recall_tool.recall(memory, user, thread, arguments, DEFAULT_PROMPT_TOKENS, others, shown)
        except InputError as error:
            raise ToolException(str(error)) from error
        return text, recall_artifact(quoted)

    @tool
    def remember(
        text: Annotated[str, 'In the user\'s voice: "My sister Ana lives in Porto."'], config: RunnableConfig
    ) -> str:
        """Keep something for later conversations, when the user asks you to. Make it clear without this one."""
        user = _user_of(memory, config)
        try:
            recall_tool.keep_note(memory, user, text)
        except InputError as error:
            raise ToolException(str(error)) from error
        return "It is remembered."

    recall.handle_tool_error = remember.handle_tool_error = True
    return [recall, remember]


def _user_of(memory: Memory, config: RunnableConfig) -> str:
    context = None
    with suppress(RuntimeError, AttributeError):  # outside a graph there is no runtime
        context = get_runtime().context
    if (user := setting("user_id", config, context)) is not None:
        return checked_name(user, "user_id")
    if (turn := calling_turn.get()) and turn.thread == str(setting("thread_id", config, None)):
        return turn.user  # a resume names none
    if setting("thread_id", config, None) is None:
        raise InputError('The memory tools need a user. Pass config={"configurable": {"user_id": "ana"}}.')
    return turns_of(memory).admit(names_in(config, context)[0], None, claim=False)[0]
