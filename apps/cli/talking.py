"""`chat` and `ask`."""

import sys
from typing import Annotated

import typer

from threadkeep import limits
from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import (
    Db,
    Json,
    MaxSteps,
    Model,
    PromptTokens,
    ReplyTokens,
    SystemPrompt,
    Thread,
    User,
    for_graph,
    joined,
    open_memory,
)

New = Annotated[bool, typer.Option("--new", help="Begin a new thread instead of going on with the last.")]


def chat(
    thread: Thread = None,
    new: New = False,
    model: Model = None,
    user: User = None,
    db: Db = None,
    system_prompt: SystemPrompt = None,
    prompt_tokens: PromptTokens = None,
    reply_tokens: ReplyTokens = None,
    max_steps: MaxSteps = None,
) -> None:
    """Talk. It goes on with your last thread."""
    from threadkeep.apps.cli.chat_loop import run_chat
    from threadkeep.apps.cli.conversation import Conversation

    settings = for_graph(model, system_prompt, prompt_tokens, reply_tokens, max_steps)
    with open_memory(db) as memory:
        if not run_chat(Conversation(memory, user, thread, new, settings)):
            raise typer.Exit(1)


def ask(
    text: Annotated[list[str], typer.Argument(help="The message, or - to read it from standard input.")],
    thread: Thread = None,
    new: New = False,
    model: Model = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
    system_prompt: SystemPrompt = None,
    prompt_tokens: PromptTokens = None,
    reply_tokens: ReplyTokens = None,
    max_steps: MaxSteps = None,
) -> None:
    """Take one turn, in your last thread."""
    from threadkeep.apps.cli.conversation import Conversation
    from threadkeep.apps.cli.reply_view import show_turn

    message = sys.stdin.read(limits.MESSAGE_CHARS + 2).removesuffix("\n") if text == ["-"] else joined(text)
    settings = for_graph(model, system_prompt, prompt_tokens, reply_tokens, max_steps)
    with open_memory(db) as memory, Conversation(memory, user, thread, new, settings) as conversation:
        if memory.preferences(conversation.user)["last_seen"] is None:
            conversation.mention_key()
        if not as_json:
            show_turn(conversation, message)
            return
        state = conversation.turn(message)
        reply = {"reply": state["messages"][-1].content, "tool": state["tool"], "result": state["result"]}
        output.as_json(reply | {"thread": conversation.thread})
