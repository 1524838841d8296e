"""The options that several commands share."""

import getpass
import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from threadkeep.errors import InputError
from threadkeep.settings import load_settings

if TYPE_CHECKING:
    from threadkeep.memory.api import Memory

Db = Annotated[
    str | None, typer.Option("--db", help="A file, or a postgresql:// URL.", show_default="your data folder")
]
User = Annotated[str | None, typer.Option("--user", help="Whose memory to use.", show_default="your login name")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Thread = Annotated[str | None, typer.Option("--thread", help="A thread's ID.")]
Model = Annotated[
    str | None, typer.Option("--model", help="A Groq model, ollama:NAME, an OpenAI-compatible server's URL, or none.")
]
SystemPrompt = Annotated[str | None, typer.Option(help="Who the assistant is, in place of our persona.")]
PromptTokens = Annotated[int | None, typer.Option(help="The prompt's size.", show_default="4,000")]
ReplyTokens = Annotated[int | None, typer.Option(help="The most that the model may write.", show_default="4,096")]
MaxSteps = Annotated[int | None, typer.Option(help="Model calls a turn; tools' results then go back to the model.")]


def open_memory(db: str | None) -> "Memory":
    from threadkeep.memory.api import Memory

    return Memory(db)


def for_graph(
    model: str | None, persona: str | None, prompt_tokens: int | None, reply_tokens: int | None, max_steps: int | None
) -> dict[str, Any]:
    sizes = {"prompt_tokens": prompt_tokens, "reply_tokens": reply_tokens, "max_steps": max_steps}
    return {"model": model, "system_prompt": persona, **sizes}


def user_name(given: str | None) -> str:
    try:
        return given if given is not None else load_settings().user or getpass.getuser()
    except (KeyError, OSError):
        raise InputError("This account has no login name. Pass --user, or set THREADKEEP_USER.") from None


def joined(words: list[str]) -> str:
    """Free text, given in quotes or not. A mistyped option must not become a part of it."""
    if len(words) > 1 and (unknown := next((word for word in words if re.fullmatch(r"--[a-z][\w=-]*", word)), None)):
        raise typer.BadParameter(f"No such option: {unknown}")
    return " ".join(words)
