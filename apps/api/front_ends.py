"""What Open WebUI and LibreChat send beside their users' words."""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers

from threadkeep.apps.api.access import USER_HEADER, header
from threadkeep.errors import InputError

THREAD_HEADER, STORE_HEADER = "X-Threadkeep-Thread", "X-Threadkeep-Store"
_OPEN_WEBUI_USER, _OPEN_WEBUI_CHAT = "X-OpenWebUI-User-Id", "X-OpenWebUI-Chat-Id"
_OPEN_WEBUI_TASK = "X-OpenWebUI-Task"  # sent if its connection sets it to {{TASK}}, which is empty in a chat
_TEMPORARY_CHATS = "temporary:", "local:"
_UNFILLED = re.compile(r"\{\{\w+\}\}")  # a placeholder in a header that the front end had no value for
_NO_THREAD = "new", "null", "undefined"
# How each default prompt for a chore begins, and what else it holds.
_CHORES = (
    ("### Task:", "</chat_history>"),  # Open WebUI: title, tags, follow-ups, search queries, completion, image
    ("### Task:", "the chat history"),
    ("Your task is to reflect the speaker's likely facial expression", ""),
    ("You have been provided with a set of responses from various models", ""),
    ("Available Tools:", "Your task is to choose and return the correct tool"),
    ("Provide a concise, 5-word-or-less title for the conversation", ""),  # LibreChat
    ("Please generate a concise, 5-word-or-less title for the conversation", ""),
    ("Analyze this conversation and provide:", "A concise title"),
)
_WITH_SOURCES = "### Task:\nRespond to the user query using the provided context"


def named_user(headers: Headers, in_body: object) -> str | None:
    if in_body is not None and (isinstance(in_body, bool) or not isinstance(in_body, str | int)):
        raise InputError('"user" must be text: the ID of the user who is chatting.')
    named = header(headers, USER_HEADER), header(headers, _OPEN_WEBUI_USER), in_body
    name = next((str(name) for name in named if name not in (None, "")), None)
    if name and _UNFILLED.fullmatch(name):
        raise InputError(f"The user's ID is the placeholder {name:.60}, which every user would share. Check its name.")
    return name


def named_thread(headers: Headers) -> str | None:
    name = _filled(header(headers, THREAD_HEADER) or header(headers, _OPEN_WEBUI_CHAT))
    return None if name in _NO_THREAD else name


def may_be_stored(headers: Headers, in_body: object) -> bool:
    if (wish := headers.get(STORE_HEADER)) is None:
        return in_body is not False and not headers.get(_OPEN_WEBUI_CHAT, "").startswith(_TEMPORARY_CHATS)
    if wish.lower() not in ("true", "false"):
        raise InputError(f"{STORE_HEADER} must be true or false, not {wish!r:.60}.")
    return wish.lower() == "true"


def is_chore(headers: Headers, texts: Sequence[str]) -> bool:
    """Whether a request of these messages asks for a title or the like. None of those has a conversation."""
    if _filled(headers.get(_OPEN_WEBUI_TASK)):
        return True
    return len(texts) <= 2 and any(
        text.lstrip().startswith(start) and mark in text
        for text in texts
        if not text.lstrip().startswith(_WITH_SOURCES)
        for start, mark in _CHORES
    )


def own_words(text: str) -> str:
    """Open WebUI puts its instructions and the passages of attached files before what the user typed."""
    if not text.startswith(_WITH_SOURCES) or "</context>" not in text:
        return text
    return text.rpartition("</context>")[2].rpartition("</user_query>")[2].strip() or text


def _filled(value: str | None) -> str | None:
    return value if value and not _UNFILLED.fullmatch(value) else None
