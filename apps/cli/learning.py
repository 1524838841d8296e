"""`learn`: files, and folders that stay in step."""

import os
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.files import from_text, read_stdin, report_failures
from threadkeep.apps.cli.options import Db, Json, User, open_memory, user_name
from threadkeep.apps.cli.skipped_files import show_skipped
from threadkeep.errors import InputError
from threadkeep.records import Document

if TYPE_CHECKING:
    from threadkeep.memory.api import Memory

_STDIN = Path("-")
_NOTICE_EVERY = 500  # files that were read, where no bar can be drawn


class _Learned(NamedTuple):
    source: str
    passages: int
    replaced: bool = False
    pages_without_text: tuple[int, ...] = ()
    unchanged: bool = False
    renamed_from: str | None = None


def learn(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files and folders, or - for standard input.")] = None,
    name: Annotated[str | None, typer.Option(help="What to call the text from standard input.")] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Forget the documents that are gone from the folders.")
    ] = False,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Read text, tables, PDF, office files, e-books, email and notebooks. With no path, list the documents."""
    from threadkeep.formats.documents.reading import find_documents, source_of_file
    from threadkeep.memory import folders

    named = paths or [_STDIN]
    if prune and not any(map(os.path.isdir, named)):
        raise InputError("--prune needs the folder whose deleted files are to be forgotten. Nothing was erased.")
    with open_memory(db) as memory:
        piped = b"" if paths or sys.stdin.isatty() else read_stdin()
        if not (paths or piped or name):
            known = memory.documents(user_name(user))
            output.as_json(known) if as_json else output.result("\n".join(known) or "No documents yet.")
            return
        run = _Run(memory, user_name(user))
        roots = {path: source_of_file(path).rstrip(os.sep) + os.sep for path in named if os.path.isdir(path)}  # noqa: PTH112
        # A folder that has lost all of its documents is no mistake.
        in_use = [path for path, root in roots.items() if any(source.startswith(root) for source in run.known)]
        failures: list[InputError] = []  # one bad file does not stop the others
        skipped: list[Path] = []
        found = find_documents((p for p in named if p != _STDIN), failures.append, skipped.append, may_be_empty=in_use)
        found += [_STDIN] if _STDIN in named else []
        given = set(named)
        with output.progress_bar("Learning") as progress:
            for done, path in enumerate(found):
                progress(done, len(found))
                try:
                    if path == _STDIN:
                        run.learn(from_text(piped or read_stdin(), name))
                        continue
                    was_read = run.learn_file(path, even_unchanged=path in given)
                    if was_read and (done + 1) % _NOTICE_EVERY == 0 and not output.err.is_terminal:
                        output.notice(f"Learning: {done + 1:,} of {len(found):,} files.")
                except InputError as error:
                    failures.append(error)
        if (gone := run.gone(tuple(roots.values()))) and prune:
            folders.forget(memory, user_name(user), gone)
    _show(run, gone, prune, as_json)
    show_skipped(set(skipped) - set(found))  # one may have been named beside its folder
    report_failures(failures)


class _Run:
    def __init__(self, memory: "Memory", user: str) -> None:
        from threadkeep.memory import folders

        self._memory, self._user = memory, user
        self.known, self.learned = folders.stored(memory, user), list[_Learned]()
        self._by_digest: defaultdict[str | None, list[str]] = defaultdict(list)
        for source, stored in self.known.items():
            self._by_digest[stored.digest].append(source)

    def learn_file(self, path: Path, even_unchanged: bool) -> bool:
        """Returns whether it had to be read."""
        from threadkeep.formats.documents.reading import digest_of_file, read_document, source_of_file

        stored = self.known.get(source := source_of_file(path))
        if stored and not even_unchanged and stored.digest == digest_of_file(path):
            self.learned.append(_Learned(source, stored.passages, unchanged=True))
            return False
        self.learn(read_document(path))
        return True

    def learn(self, document: Document) -> None:
        from threadkeep.memory import folders

        replaced, alike = document.source in self.known, self._by_digest[document.digest]
        may_have_moved = not replaced and Path(document.source).is_absolute()
        if old := next(filter(_is_gone, alike), None) if may_have_moved else None:
            passages = folders.move(self._memory, self._user, old, document)
            alike.remove(old)
            del self.known[old]
        else:
            passages = self._memory.learn(self._user, document)
        self.learned.append(_Learned(document.source, passages, replaced, document.pages_without_text, False, old))

    def gone(self, roots: tuple[str, ...]) -> list[str]:
        here = {each.source for each in self.learned}
        return [source for source in self.known if source.startswith(roots) and source not in here and _is_gone(source)]


def _is_gone(source: str) -> bool:
    """Deleted or emptied. A file that merely cannot be read now is still there, and an upload has no file."""
    try:
        return Path(source).is_absolute() and Path(source).stat().st_size == 0
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def _show(run: _Run, gone: list[str], pruned: bool, as_json: bool) -> None:
    names = Counter(Path(source).name for source in run.known.keys() | {each.source for each in run.learned})
    records = []
    for each in run.learned:
        called = (
            each.source if names[name := Path(each.source).name] > 1 or not Path(each.source).is_absolute() else name
        )
        records.append({"document": called} | {k: v for k, v in each._asdict().items() if v and k != "source"})
        if as_json or each.unchanged:
            continue
        remark = f", renamed from {each.renamed_from}" if each.renamed_from else ""
        remark += ", in place of its earlier version" if each.replaced else ""
        output.result(f"Learned {called}: {output.counted(each.passages, 'passage')}{remark}.")
        if pages := each.pages_without_text:
            listed = f"page{'s' * (len(pages) > 1)} {', '.join(map(str, pages))}"
            output.result(f"  No text on {listed}. If that is a scan, run OCR on the file, such as ocrmypdf.")
    if as_json:
        output.as_json(records + [{"document": s, "passages": 0, "gone": True, "pruned": pruned} for s in gone])
        return
    if unchanged := sum(each.unchanged for each in run.learned):
        output.result(f"Unchanged: {output.counted(unchanged, 'document')}.")
    for source in gone:
        output.result(f"Forgot {source}, which is gone." if pruned else f"Gone, but still remembered: {source}")
    if gone and not pruned:
        output.notice("To forget what is gone, add --prune.")
