"""`learn`, `summarize`, `import` and `export`."""

import os
import sys
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple
from zlib import crc32

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import Db, Json, Model, Thread, User, open_memory, user_name
from threadkeep.apps.cli.skipped_files import show_skipped
from threadkeep.errors import InputError
from threadkeep.records import Document
from threadkeep.transfer import ImportReport, Reason

if TYPE_CHECKING:
    from threadkeep.memory.api import Memory


def learn(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files and folders, or - for standard input.")] = None,
    name: Annotated[str | None, typer.Option(help="What to call the text from standard input.")] = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Read text, CSV, source code, Markdown, HTML, PDF and Word files. With no path, list the documents."""
    from threadkeep.formats.documents.reading import find_documents, read_document

    with open_memory(db) as memory:
        known = memory.documents(user_name(user))
        piped = b"" if paths or sys.stdin.isatty() else _stdin()
        if not (paths or piped or name):
            output.as_json(known) if as_json else output.result("\n".join(known) or "No documents yet.")
            return
        learned: list[_Learned] = []
        failures: list[InputError] = []  # one bad file does not stop the others
        skipped: list[Path] = []
        named = paths or [Path("-")]
        found = find_documents((path for path in named if not _is_stdin(path)), failures.append, skipped.append)
        found += [Path("-")] if any(map(_is_stdin, named)) else []
        with output.progress_bar("Learning") as progress:
            for done, path in enumerate(found):
                progress(done, len(found))
                try:
                    document = _from_text(piped or _stdin(), name) if _is_stdin(path) else read_document(path)
                    learned.append(_Learned(replace(document, passages=()), memory.learn(user_name(user), document)))
                except InputError as error:
                    failures.append(error)
    _show_learned(learned, set(known), as_json)
    show_skipped(set(skipped) - set(found))  # one may have been named beside its folder
    _report(failures)


class _Learned(NamedTuple):
    document: Document
    passages: int


def _show_learned(learned: list[_Learned], known: set[str], as_json: bool) -> None:
    names = Counter(Path(source).name for source in known | {document.source for document, _ in learned})
    records = []
    for document, passages in learned:
        called = document.source if names[document.name] > 1 else document.name
        replaced, pages = document.source in known, document.pages_without_text
        remarks = {"replaced": replaced, "pages_without_text": pages}
        records.append({"document": called, "passages": passages} | {k: v for k, v in remarks.items() if v})
        if not as_json:
            earlier = ", in place of its earlier version" if replaced else ""
            output.result(f"Learned {called}: {output.counted(passages, 'passage')}{earlier}.")
            if pages:
                listed = f"page{'s' * (len(pages) > 1)} {', '.join(map(str, pages))}"
                output.result(f"  No text on {listed}. If that is a scan, run OCR on the file, such as ocrmypdf.")
    if as_json:
        output.as_json(records)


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
        document = _from_text(_stdin(), None)
    elif os.path.isfile(source):  # noqa: PTH113 (unlike Path's, it takes a text too long to be a path)
        document = read_document(Path(source))
    elif any(source.casefold() in (known.casefold(), Path(known).name.casefold()) for known in memory.documents(user)):
        return source
    elif len(source) < 256 and source[-6:].rpartition(".")[2].isalpha() and "." in source[-6:]:
        raise InputError(f"There is no file or learned document called {source}. `threadkeep learn` lists them.")
    else:
        document = _from_text(source.encode(errors="replace"), None)
    memory.learn(user, document)
    return document.source


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(help="An export of ChatGPT, Claude or ours, agent_memory.json, or a SqliteSaver file."),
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
    _report(failures)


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


def _is_stdin(path: Path) -> bool:
    return str(path) == "-"


def _stdin() -> bytes:
    from threadkeep.formats.limits import DOCUMENT_BYTES

    return sys.stdin.buffer.read(DOCUMENT_BYTES + 1)


def _from_text(data: bytes, name: str | None) -> Document:
    """Named by its content, so that one text does not replace another."""
    from threadkeep.formats.documents.reading import read_text

    return read_text(data, name or f"text-{crc32(data):08x}")


def _report(failures: list[InputError]) -> None:
    for error in failures:
        output.fail(error)
    if failures:
        raise typer.Exit(1)
