"""Results go to standard output; notices and progress to standard error."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from threadkeep.records import USER, Fact, Message

_UNDATED_SECONDS = 31 * 86_400
_SHOWN = "id", "text", "role", "speaker", "thread", "at", "metadata", "score"

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Stored text and a model's output must not steer the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def result(text: str) -> None:
    print(harmless(text), flush=True)


def notice(text: str, style: str = "dim") -> None:
    err.print(harmless(text), style=style, soft_wrap=True)


def fail(error: Exception) -> None:
    notice(f"Error: {error}", "red")


def show_log() -> None:
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    logging.getLogger("threadkeep").addHandler(handler)


def as_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2, default=datetime.isoformat))


def record(message: Message) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(message).items() if name in _SHOWN}
    return fields | ({"document": message.document, "place": message.place} if message.document else {})


def when(at: datetime) -> str:
    return "undated" if _is_undated(at) else f"{at.astimezone():%Y-%m-%d %H:%M}"


def day(at: datetime) -> str:
    return when(at).split()[0]


def _is_undated(at: datetime) -> bool:
    """Imports put what has no date into the first days of 1970."""
    return 0 <= at.timestamp() < _UNDATED_SECONDS


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """In a pipe, a row is one line with tabs, so nothing is wrapped or cut."""
    cells = [[" ".join(harmless(cell).split()) for cell in row] for row in rows]
    if not out.is_terminal:
        print("\n".join("\t".join(row) for row in cells))
        return
    drawn = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        drawn.add_column(heading, overflow="fold", no_wrap=heading == "ID", style="dim" if heading == "ID" else "")
    for row in cells:
        drawn.add_row(*map(Text, row))
    out.print(drawn)


def show_messages(messages: Iterable[Message], with_thread: bool = False, most_chars: int | None = None) -> None:
    from threadkeep.memory.archive.quoting import source_of

    for message in messages:
        where = f"  thread {message.thread}" if with_thread and not message.document else ""
        label = f"  {when(message.at)}  id {message.id}{where}"
        out.print(Text.assemble((harmless(source_of(message)), "bold cyan"), (harmless(label), "dim")), soft_wrap=True)
        text = (
            message.text if most_chars is None or len(message.text) <= most_chars else f"{message.text[:most_chars]}…"
        )
        result(f"{text}\n")


def show_facts(facts: Sequence[Fact]) -> None:
    def row(fact: Fact) -> list[str]:
        held = day(fact.since) + (f" to {day(fact.until)}" if fact.until else "")
        subject = "you" if fact.subject == USER else fact.subject + (f" ({fact.kin})" if fact.kin else "")
        return [fact.id, subject, fact.relation.replace("_", " "), fact.value, held, fact.sources[-1]]

    table(["ID", "Who", "What", "Value", "Since", "Message"], map(row, facts))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    with Progress(console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
