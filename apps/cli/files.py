"""`summarize`, `import` and `export`."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zlib import crc32

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import Db, Json, Model, Thread, User, open_memory, user_name
from threadkeep.errors import InputError
from threadkeep.records import Document
from threadkeep.transfer import ImportReport, Reason

if TYPE_CHECKING:
    from threadkeep.memory.api import Memory


def summarize(
    source: Annotated[
        str | None, typer.Argument(help="A file, a learned document, a text, or - for standard input.")
    ] = None,
    thread: Thread = None,
    length: Annotated[str | None, typer.Option(help="short, medium or long.", show_default="your preference")] = None,
    model: Model = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Summarise a text, a document or a thread, and keep the summary."""
    from threadkeep.language.catalog import DEFAULT_LANGUAGE
    from threadkeep.language.detect import detect_language
    from threadkeep.memory.facts.preferences import checked_length
    from threadkeep.memory.summaries import worded

    if (source is None and thread is None and sys.stdin.isatty()) or (source is not None and thread is not None):
        raise InputError("Name one thing to summarise: a file, a learned document, a text, or --thread.")
    length = length and checked_length(length)
    with open_memory(db) as memory, output.progress_bar("Summarising"):
        document = None if thread is not None else _learned(memory, user_name(user), source or "-")
        summary = memory.summarize(user_name(user), document=document, thread=thread, length=length, model=model)
    if as_json:
        output.as_json(asdict(summary))
    else:
        output.result(worded(summary, detect_language(summary.text) or DEFAULT_LANGUAGE))


def _learned(memory: "Memory", user: str, source: str) -> str:
    """The document that `source` names, learned first if it is a file or a text."""
    from threadkeep.formats.documents.reading import read_document

    if source == "-":
        document = from_text(read_stdin(), None)
    elif os.path.isfile(source):  # noqa: PTH113 (unlike Path's, it takes a text too long to be a path)
        document = read_document(Path(source))
    elif any(source.casefold() in (known.casefold(), Path(known).name.casefold()) for known in memory.documents(user)):
        return source
    elif len(source) < 256 and source[-6:].rpartition(".")[2].isalpha() and "." in source[-6:]:
        raise InputError(f"There is no file or learned document called {source}. `threadkeep learn` lists them.")
    else:
        document = from_text(source.encode(errors="replace"), None)
    memory.learn(user, document)
    return document.source


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(help="A chat export, a coding agent's transcripts, our export, or a SqliteSaver file."),
    ],
    restore_forgotten: Annotated[
        bool, typer.Option("--restore-forgotten", help="Also bring back what you have forgotten.")
    ] = False,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Bring memory in. A second import adds nothing."""
    from threadkeep.formats.files import import_with_report

    name, reports, failures = user_name(user), {}, []
    with open_memory(db) as memory:
        for path in dict.fromkeys(files):  # patterns that overlap name a file twice
            try:
                with output.progress_bar("Importing") as progress:
                    report = import_with_report(memory, name, path, progress, restore_forgotten=restore_forgotten)
                reports[os.fsencode(path).decode(errors="backslashreplace")] = report
            except InputError as error:
                failures.append(error)
    if as_json:
        output.as_json([_import_record(file, report, name) for file, report in reports.items()])
    for file, report in () if as_json else reports.items():
        _show_import(file, report, name)
    report_failures(failures)


def _import_record(file: str, report: ImportReport, user: str) -> dict[str, object]:
    remarks = {
        "conversations": report.conversations,
        "left_out": {reason.name.lower(): count for reason, count in report.left_out.items()},
        "other_users": {name: count for name, count in report.new.items() if name != user},
    }
    return {"file": file, "new": report.new_messages} | {key: value for key, value in remarks.items() if value}


def _show_import(file: str, report: ImportReport, user: str) -> None:
    taken = f" in {output.counted(report.conversations, 'conversation')}" if report.conversations else ""
    output.result(f"Imported {file}: {output.counted(report.new_messages, 'new message')}{taken}.")
    for name, count in report.new.items():
        if name != user:
            output.result(f"  {output.counted(count, 'message')} went to the user {name}.")
    for omission in report.omissions():
        output.result(f"  Left out {omission}.")
    if report.left_out.keys() & {Reason.FORGOTTEN_THREAD, Reason.FORGOTTEN_MESSAGE}:
        output.notice("To bring back what was forgotten, add --restore-forgotten.")


def export(
    file: Annotated[Path, typer.Argument(help="Where to write.")],
    format: Annotated[str, typer.Option(help="threadkeep (everything, as JSON Lines) or agent-memory.")] = "threadkeep",
    user: User = None,
    db: Db = None,
) -> None:
    """Write your memory to a file."""
    from threadkeep.formats import export_file

    with open_memory(db) as memory:
        export_file(memory, user_name(user), file, format)
    output.notice(f"Wrote {file}.")


def read_stdin() -> bytes:
    from threadkeep.formats.limits import DOCUMENT_BYTES

    return sys.stdin.buffer.read(DOCUMENT_BYTES + 1)


def from_text(data: bytes, name: str | None) -> Document:
    """Named by its content, so that one text does not replace another."""
    from threadkeep.formats.documents.reading import read_text

    return read_text(data, name or f"text-{crc32(data):08x}")


def report_failures(failures: list[InputError]) -> None:
    for error in failures:
        output.fail(error)
    if failures:
        raise typer.Exit(1)
