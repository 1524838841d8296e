"""One user's memory as tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Lock
from typing import Annotated

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from threadkeep import limits
from threadkeep.apps.mcp.results import (
    MOST_FACTS,
    Facts,
    Forgotten,
    Listed,
    Profile,
    Recalled,
    Remembered,
    in_profile,
    known,
    quoted,
)
from threadkeep.errors import InputError, ThreadkeepError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import checked_name, checked_text, checked_time
from threadkeep.memory.context.changes import newer_first
from threadkeep.memory.search.conditions import Where

THREAD = "threadkeep:mcp"
_MOST_HITS = 50

Project = Annotated[
    str | None, Field(description='The repository or project that it concerns, if not the server\'s own; "*" for all.')
]


class Tools:
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self, memory: Memory, user: str, project: str | None) -> None:
        self._memory, self._user = memory, checked_name(user, "The user's ID")
        self._project = None if project is None else checked_name(project, "project")
        self._remembering = Lock()  # a client may send two calls at once

    def remember(
        self,
        text: Annotated[str, Field(description='For example: "My sister Ana moved to Porto in May 2025."')],
        project: Project = None,
        date: Annotated[str | None, Field(description="When it was said or decided, if not now: YYYY-MM-DD.")] = None,
    ) -> Remembered:
        """Keep something for later conversations: a fact about the user, a preference, a decision or a note.

        The text is stored as the user's own words, so write "I" for the user, and make it clear without this
        conversation. To update a fact, remember the new one: "I moved to Lisbon" ends the earlier home.
        """
        with _told_to_the_model():
            checked_text(text, "The text", limits.MESSAGE_CHARS)
            at, scope = checked_time(date, "date") if date else None, self._scope(project)
            with self._remembering:
                if (stored := self._same_note(text, scope, at)) is None:
                    [stored] = self._memory.add(
                        self._user, [{"text": text, "at": at, "metadata": scope}], thread=THREAD
                    )
        return self._remembered(stored)

    def update(
        self,
        id: Annotated[str, Field(description="A note's ID, from list or recall.")],
        text: Annotated[str, Field(description="The whole note, as it should now read.")],
    ) -> Remembered:
        """Replace the text of a note that is outdated or wrong. It keeps its ID, its project and its date."""
        with _told_to_the_model():
            checked_text(text, "The text", limits.MESSAGE_CHARS)
            if id not in {note.id for note in self._memory.history(self._user, THREAD)}:
                raise InputError(f"No note has the ID {id!r:.60}. Only what remember stored can be updated: see list.")
            self._memory.update(self._user, id, text=text)
        return self._remembered(id)

    def list_notes(
        self,
        project: Project = None,
        limit: Annotated[int, Field(ge=1, le=_MOST_HITS, description="The most notes to return.")] = 20,
        offset: Annotated[int, Field(ge=0, description="How many of the newest to skip.")] = 0,
    ) -> Listed:
        """List the notes that remember has stored, the newest first: those of the project, or with none, all."""
        with _told_to_the_model():
            notes = self._memory.history(self._user, THREAD, where=self._scope(project) or None)[::-1][offset:]
        return Listed(notes=[quoted(note, "") for note in notes[:limit]], left_out=len(notes[limit:]))

    def recall(
        self,
        query: Annotated[str, Field(description='A question or keywords. "Exact phrases", AND, OR and NOT work.')],
        limit: Annotated[int, Field(ge=1, le=_MOST_HITS, description="The most hits to return.")] = 8,
        since: Annotated[str | None, Field(description="Only what was said on or after this date, YYYY-MM-DD.")] = None,
        until: Annotated[str | None, Field(description="Only what was said on or before this date.")] = None,
        project: Project = None,
    ) -> Recalled:
        """Search the user's past conversations, notes and documents, by words and by meaning.

        Hits come best first, each with who said it and when. The best hit may still not answer the query, and of
        two that disagree the newer holds. Notes of other projects are left out.
        """
        with _told_to_the_model():
            scope = self._scope(project)
            where: Where | None = {"project": {"$in": [scope["project"], None]}} if scope else None
            hits = self._memory.search(
                self._user, query, 2 * limit, since=since or None, until=until or None, where=where
            )
        return Recalled(hits=[quoted(hit, query) for hit in newer_first(hits)[:limit]])

    def profile(self) -> Profile:
        """What holds about the user and their people, how they want to be helped, and their open tasks.

        Read it at the start of a conversation, and respect it even where the user does not repeat it.
        """
        with _told_to_the_model():
            entries = self._memory.profile(self._user)
        return Profile(entries=in_profile(entries), left_out=max(0, len(entries) - MOST_FACTS))

    def facts(
        self,
        about: Annotated[str | None, Field(description='Only facts linked to this name, such as "Ana".')] = None,
        history: Annotated[bool, Field(description="Also list facts that have ended.")] = False,
    ) -> Facts:
        """List what is known about the user and their people: names, homes, work, likes and preferences.

        Use it to personalise an answer. For anything that is not listed, use recall.
        """
        with _told_to_the_model():
            found = self._memory.facts(self._user, about=about or None, history=history)
        return Facts(facts=known(found), left_out=max(0, len(found) - MOST_FACTS))

    def forget(
        self,
        ids: Annotated[
            list[str],
            Field(
                max_length=_MOST_HITS, description="IDs of messages, facts or profile entries, from the other tools."
            ),
        ],
        dry_run: Annotated[bool, Field(description="Only list what would be erased.")] = False,
        as_of: Annotated[int | None, Field(description="From a dry run, to erase no message that came since.")] = None,
    ) -> Forgotten:
        """Erase messages or facts for good. Call it only when the user asks you to forget something.

        A fact goes with every message that states it, and a message with the facts and replies that came from it,
        so look with dry_run first if more than the user meant could go.
        """
        with _told_to_the_model():
            if not ids:
                raise InputError("Name what to forget by the IDs that recall or facts returned. Nothing was erased.")
            erasure = self._memory.forget(self._user, ids=ids, facts=ids, dry_run=dry_run, as_of=as_of)
        found = {message.id for message in erasure.messages} | {fact.id for fact in erasure.facts}
        found |= {entry.id for entry in erasure.profile}
        return Forgotten(
            erased=bool(found) and not dry_run,
            messages=[quoted(message, "") for message in erasure.messages],
            replies=len(erasure.replies),
            facts=known(list(erasure.facts)),
            derived=[quoted(message, "") for message in erasure.replies],
            restored=known(list(erasure.restored)),
            profile=in_profile(list(erasure.profile)),
            as_of=erasure.as_of,
            unknown_ids=[given for given in ids if given not in found],
        )

    def _same_note(self, text: str, scope: dict[str, str], at: datetime | None) -> str | None:
        """A note whose fact has ended does not count: to say it again makes it hold again."""
        same = [
            note.id
            for note in self._memory.history(self._user, THREAD)
            if note.text.split() == text.split() and note.metadata == scope and at in (None, note.at)
        ]
        if (
            same
            and not at
            and any(f.until and same[-1] in f.sources for f in self._memory.facts(self._user, history=True))
        ):
            return None
        return same[-1] if same else None

    def _scope(self, project: str | None) -> dict[str, str]:
        name = project or self._project
        return {} if name in (None, "*") else {"project": checked_name(name, "project")}

    def _remembered(self, note: str) -> Remembered:
        return Remembered(
            id=note, facts=known([fact for fact in self._memory.facts(self._user) if note in fact.sources])
        )


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    """The SDK withholds the message of any other error."""
    try:
        yield
    except ThreadkeepError as error:
        raise ToolError(str(error)) from error
