"""What the transcripts of coding agents have in common."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from threadkeep.formats.exports.conversations import linked
from threadkeep.records import Message
from threadkeep.transfer import UNDATED, Entry, ThreadTitle

# The agents put a command's output, an open file or a reminder into the user's turn, within tags such as
# <bash-stdout> or <environment_context>. One that is never closed takes the rest with it.
_ADDED = re.compile(
    r"(?:^[ \t]*|(?<=>)|(?=<system-reminder>))"  # within a sentence, a tag is the user's own
    r"<((?:system|local-command|command|bash|task|teammate|user-prompt|session-start)-[\w-]+"
    r"|(?:ide|user_shell|turn|subagent|environment)_\w+|user_instructions|skill)(?: [^<>]*)?>.*?(?:</\1>|\Z)",
    re.DOTALL | re.MULTILINE,
)


class Turn(NamedTuple):
    id: str
    role: str
    text: str
    at: datetime | None


@dataclass
class Transcript:
    thread: str
    turns: list[Turn] = field(default_factory=list)
    folder: str | None = None
    title: str | None = None

    def entries(self) -> Iterator[Entry]:
        yield from linked(self._messages())
        if self.title and self.turns:
            yield ThreadTitle(self.thread, self.title)

    def _messages(self) -> Iterator[Message]:
        metadata, at = {"project": name} if self.folder and (name := _repository(self.folder)) else {}, UNDATED
        for turn in self.turns:
            at, text = turn.at or at, turn.text.replace("\0", "\ufffd")
            key = f"{self.thread}:{turn.id}"
            yield Message(id=key, text=text, role=turn.role, speaker=None, thread=self.thread, at=at, metadata=metadata)


def texts_in(content: Any) -> Iterator[str]:
    """Without pictures, thinking, and the calls and results of tools."""
    for block in content if isinstance(content, list) else [content]:
        is_text = isinstance(block, dict) and block.get("type") in ("text", "Text", "input_text", "output_text")
        if isinstance(text := block.get("text") if is_text else block, str):
            yield text


def joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts)))


def typed_by_user(text: str) -> str:
    return _ADDED.sub("", text)


def _repository(folder: str) -> str:
    """The name of the repository that holds the folder or, if that is not on this machine, the folder's own."""
    with suppress(OSError, ValueError):
        for parent in (Path(folder), *Path(folder).parents) if Path(folder).is_absolute() else ():
            if parent != Path.home() and (git := parent / ".git").exists():
                link = git.read_text(encoding="utf-8") if git.is_file() else ""  # a worktree names its repository
                return found[1] if (found := re.search(r"([^/]+)/\.git/worktrees/", link)) else parent.name
    return PureWindowsPath(folder).name  # it splits at both kinds of slash
