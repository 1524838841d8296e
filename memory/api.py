"""`Memory`: everything that is kept about each user."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Self

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory import summaries
from threadkeep.memory.archive import documents, editing
from threadkeep.memory.archive.inputs import OWN_USER, checked_name, checked_shared, checked_text, checked_time
from threadkeep.memory.context.gathering import Need, gather
from threadkeep.memory.facts import preferences
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.forgetting import erasing, planning
from threadkeep.memory.given_messages import checked_messages, checked_metadata
from threadkeep.memory.history import listed
from threadkeep.memory.profile import entries, user_edits
from threadkeep.memory.profile.keeper import ProfileKeeper
from threadkeep.memory.search.conditions import Where, checked_where, names_a_field, passes
from threadkeep.memory.search.embedding import Progress
from threadkeep.memory.search.filters import Filters, checked_bound
from threadkeep.memory.search.recaller import MOST_EMBEDDED_AT_ONCE, Recaller
from threadkeep.memory.turn.steps import Turns
from threadkeep.models.embedding.embedder import Embeddings, open_embedder
from threadkeep.records import Context, Document, Erasure, Fact, Hit, Message, ProfileEntry, Summary, Thread, UserInfo
from threadkeep.settings import DEFAULT_PROMPT_TOKENS, load_settings, whole_number
from threadkeep.storage import threads, upkeep, users
from threadkeep.storage.moments import moment_of
from threadkeep.storage.opening import open_database
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat, Model

When = str | date | datetime


class Memory:
    """Safe to share between threads, and to open from several processes. docs/python.md describes each method."""

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        embeddings: Embeddings | str | None = None,
        model: "str | Model | None" = None,
    ) -> None:
        settings = load_settings()
        embedder = open_embedder(settings.embedder if embeddings is None else embeddings)
        self._chat = None if model is None else _open_chat(model)
        self._archive = Archive(open_database(settings.db if db is None else db))
        self._recaller = Recaller(self._archive.database, embedder)
        self._profiles = ProfileKeeper(self._archive, settings.keeps_profile, self._recaller.embed_later)
        self._turns = Turns(self._archive, self._recaller, self._profiles)
        self._written_for: dict[str, None] = {}  # the users whose jobs `close` begins
        self._wipes_at_once = True
        if self._chat:
            self._profiles.work_with(self._chat)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        names, self._written_for = list(self._written_for), {}
        self._profiles.close(names, self._chat)
        self._recaller.background.stop()
        self._archive.database.close()

    def add(self, user: str, messages: Iterable[Any], *, thread: str | None = None) -> list[str]:
        """Store all of the messages or none. Returns their IDs."""
        name, given = _user_id(user), checked_messages(messages, thread)
        if given:
            self._embed(name, len(self._archive.add(name, given)))
            self._keep_profile(name)
        return [message.id for message in given]

    def update(self, user: str, id: str, *, text: str | None = None, metadata: Mapping[str, Any] | None = None) -> None:
        """Change a message's text, with its facts and its vector, or replace its metadata."""
        if text is None and metadata is None:
            raise InputError("Give update a text, metadata, or both.")
        text = None if text is None else checked_text(text, "The text", limits.STORED_TEXT_CHARS)
        metadata = None if metadata is None else checked_metadata(metadata, "metadata")
        name = found.name if (found := self._user(user)) else _user_id(user)
        editing.update(self._archive, name, checked_name(id, "id"), text, metadata)
        self._embed(name, 1)
        self._keep_profile(name)

    def search(
        self,
        user: str,
        query: str,
        k: int = 10,
        *,
        thread: str | None = None,
        speaker: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
        shared: Iterable[str] = (),
    ) -> list[Hit]:
        k, others = whole_number(k, "k", least=0), checked_shared(shared)
        found, filters = (
            self._user(user) or users.nobody(_user_id(user)),
            _filters(thread, speaker, since, until, where),
        )
        if isinstance(query, str) and not (query := query.encode(errors="replace").decode()).strip():
            return []
        checked_text(query, "The query", limits.QUERY_CHARS)
        return [hit for hit, _ in self._recaller.find(found, query, k, filters, shared=others).hits] if k else []

    def context(
        self,
        user: str,
        query: str,
        thread: str | None = None,
        tokens: int = DEFAULT_PROMPT_TOKENS,
        shared: Iterable[str] = (),
    ) -> Context:
        """The text for a model's prompt, of at most `tokens`, with the messages and facts that are in it."""
        need = Need(
            checked_text(query, "The query", limits.QUERY_CHARS),
            whole_number(tokens, "tokens", least=0),
            None if thread is None else checked_name(thread, "thread"),
            shared=checked_shared(shared),
        )
        found = self._archive.user(_user_id(user)) or users.nobody(_user_id(user))
        return gather(self._archive, self._recaller, self._profiles, found, need).context

    async def aadd(self, user: str, messages: Iterable[Any], *, thread: str | None = None) -> list[str]:
        return await asyncio.to_thread(self.add, user, messages, thread=thread)

    async def asearch(self, user: str, query: str, k: int = 10, **filters: Any) -> list[Hit]:
        return await asyncio.to_thread(self.search, user, query, k, **filters)

    async def acontext(self, user: str, query: str, *options: Any, **named: Any) -> Context:
        return await asyncio.to_thread(self.context, user, query, *options, **named)

    def history(
        self,
        user: str,
        thread: str | None = None,
        *,
        last: int | None = None,
        speaker: str | None = None,
        since: When | None = None,
        until: When | None = None,
        where: Where | None = None,
    ) -> list[Message]:
        """What was said, oldest first."""
        filters = _filters(thread, speaker, since, until, where)
        last = None if last is None else whole_number(last, "last", least=0)
        return listed(self._archive, found, filters, last) if (found := self._user(user)) else []

    def threads(self, user: str) -> list[Thread]:
        """The user's conversations, the latest first."""
        if (found := self._user(user)) is None:
            return []
        with self._archive.database.read() as session:
            return threads.conversations(session, found.id)

    def facts(self, user: str, *, about: str | None = None, history: bool = False) -> list[Fact]:
        known = self._archive.knowledge(self._user(user))
        if about is not None:
            return known.about(checked_name(about, "about"), history)
        return list(known.ever if history else known.now)

    def profile(self, user: str, history: bool = False) -> list[ProfileEntry]:
        """What holds about the user, their wishes and their tasks. With `history`, also what has ended."""
        return entries.listed(self._archive, found, history) if (found := self._user(user)) else []

    def edit_profile(self, user: str, text: str | None, kind: str | None = None, id: str | None = None) -> str:
        """Add an entry or, with `id`, replace it. No text ends it. Returns the entry's ID."""
        name = found.name if (found := self._user(user)) else _user_id(user)
        entry_id = user_edits.edit(self._archive, name, text, kind, None if id is None else checked_name(id, "id"))
        self._embed(name, 1)
        return entry_id

    def catch_up(self, user: str) -> None:
        """Have the model read this user's waiting messages now. With no model, nothing waits for one."""
        if self._chat and (found := self._user(user)):
            self._profiles.catch_up(found.name, self._chat)
            self._embed(found.name, 1)

    def users(self) -> list[UserInfo]:
        with self._archive.database.read() as session:
            return users.listed(session, "", 2**62)

    def correct(self, user: str, fact: str, value: str) -> None:
        """End the fact with this ID, and state it anew with another value."""
        found = self._user(user)
        user_edits.correct(self._archive, found.name if found else _user_id(user), fact, value)

    def preferences(self, user: str) -> dict[str, Any]:
        return preferences.current(self._archive, self._user(user))

    def set_preference(self, user: str, key: str, value: Any) -> None:
        """Set a preference to any JSON value; None unsets it."""
        name = _user_id(user)
        if key != "last_seen":
            with self._archive.locked(name) as (session, locked):
                self._archive.append(session, name, preferences.settings(self._archive.knowledge(locked), key, value))
            return
        moment = None if value is None else moment_of(checked_time(value, "last_seen"))
        with self._archive.database.write() as session:
            users.update(session, users.lock_or_create(self._archive.database, session, name).id, last_seen=moment)

    def learn(self, user: str, document: Document) -> int:
        """Store a document in place of its earlier version. Returns the number of its passages."""
        if not isinstance(document, Document):
            raise InputError("learn takes a Document: read a file with threadkeep.formats.read_document(path).")
        count = documents.learn(self._archive, _user_id(user), document)
        self._embed(_user_id(user), count)
        return count

    def documents(self, user: str) -> list[str]:
        """The paths of the user's documents."""
        return list(documents.listed(self._archive, found).values()) if (found := self._user(user)) else []

    def summarize(
        self,
        user: str,
        *,
        document: str | None = None,
        thread: str | None = None,
        length: str | None = None,
        model: "str | Model | None" = None,
    ) -> Summary:
        """Summarise a document or a thread, and keep the summary with its key points and topics."""
        if (document is None) == (thread is None):
            raise InputError("Name either a document or a thread to summarise.")
        found = self._user(user)
        source = found and (self._document(found, document) if document else checked_name(thread, "thread"))
        said = self._archive.history(found, source) if found and source else []
        if found is None or not (text := summaries.text_of(said)):
            raise InputError(f'There is nothing to summarise in "{document or thread}". Check its name and the user.')
        known = self._archive.knowledge(found)
        length = preferences.checked_length(length) if length else preferences.preferred_length(known)
        summary = summaries.summarize(text, length, _open_chat(model) if model or not self._chat else self._chat)
        summaries.keep(self._archive, found, said, summary)
        return summary

    def forget(
        self,
        user: str,
        *,
        ids: Iterable[str] | None = None,
        facts: Iterable[str | Fact | ProfileEntry] | None = None,
        document: str | None = None,
        thread: str | None = None,
        where: Where | None = None,
        before: When | None = None,
        everything: bool = False,
        dry_run: bool = False,
        as_of: int | None = None,
    ) -> Erasure:
        """Erase what is named and all that came from it. With `dry_run`, only say what that is."""
        names_some = (ids, facts, document, thread, where, before) != (None,) * 6
        if not isinstance(everything, bool) or not (everything or names_some):
            raise InputError(
                "Name what to forget: ids, facts, a document, a thread, where, before, or everything=True."
            )
        if everything and names_some:
            raise InputError("Name either everything or some things to forget, not both. Nothing was erased.")
        found = self._user(user)
        named = [] if thread is None else [checked_name(thread, "thread")]
        if found and document is not None:
            named.append(self._document(found, document) or documents.thread_of(""))
        wanted = None if where is None else checked_where(where, "where")
        if wanted is not None and not names_a_field(wanted):
            raise InputError("where names no field, so every message would meet it. Nothing was erased.")
        target = planning.Target(
            _ids(ids, "ids"),
            _ids(facts, "facts"),
            named,
            everything,
            None if wanted is None else lambda metadata: passes(metadata, wanted),
            None if before is None else checked_time(before, "before"),
            None if as_of is None else whole_number(as_of, "as_of", least=0, most=10**18),
        )
        if dry_run:
            with self._archive.database.read() as session:
                return planning.plan(self._archive, session, found, target).erasure if found else Erasure()
        if found and everything:
            self._recaller.indexes.drop(found.id)
        erasure = erasing.forget(self._archive, name := found.name if found else _user_id(user), target)
        wipe(self)
        if erasure.profile:
            self._keep_profile(name)
        return erasure

    def _user(self, user: str) -> User | None:
        """A thread that is its own user can be looked at by its ID, as long as no real user has that ID."""
        return self._archive.user(_user_id(user)) or self._archive.user(OWN_USER + _user_id(user))

    def _document(self, user: User, name: str) -> str | None:
        path = os.fspath(name) if isinstance(name, os.PathLike) else name
        return documents.find(self._archive, user, checked_text(path, "document", limits.MESSAGE_CHARS))

    def _keep_profile(self, name: str) -> None:
        if self._chat:
            self._written_for[name] = None
            self._profiles.work_with(self._chat)

    def _embed(self, name: str, new: int, progress: Progress | None = None) -> None:
        if new and (user := self._archive.user(name)):
            self._recaller.save_segments(user, new)
            self._recaller.embed(user, new + MOST_EMBEDDED_AT_ONCE, progress=progress)


def turns_of(memory: Memory) -> Turns:
    """For the nodes, the middleware and the proxy."""
    return memory._turns


def wipe(memory: Memory) -> None:
    """Clear the bytes of what was erased from the files, unless a server gathers that into one rewrite."""
    if memory._wipes_at_once:
        upkeep.finish_wipe(memory._archive.database)


def after_turn(memory: Memory, name: str, chat: "Chat | None", pause: float = 0) -> None:
    """Leave the vectors and the profile to the background. The memory's own model goes before the turn's."""
    memory._recaller.embed_later(name, *[pause] * bool(pause))
    if chat := memory._chat or chat:
        memory._profiles.work_with(chat)


def _open_chat(model: "str | Model | None") -> "Chat | None":
    from threadkeep.models.chat.model import open_chat  # LangChain is slow to import

    return open_chat(model, load_settings())


def _user_id(user: object) -> str:
    return checked_name(user, "The user's ID")


def _filters(
    thread: str | None, speaker: str | None, since: When | None, until: When | None, where: Where | None
) -> Filters:
    return Filters(
        None if thread is None else checked_name(thread, "thread"),
        None if speaker is None else checked_name(speaker, "speaker"),
        None if since is None else checked_bound(since, "since"),
        None if until is None else checked_bound(until, "until"),
        None if where is None else checked_where(where, "where"),
    )


def _ids(given: Iterable[str | Fact | ProfileEntry] | None, what: str) -> set[str]:
    if given is not None and (isinstance(given, str) or not isinstance(given, Iterable)):
        raise InputError(f'{what} must be a list, such as ["m1"]. Nothing was erased.')
    return {
        item.id if isinstance(item, Fact | ProfileEntry) else checked_name(item, f"Each of {what}")
        for item in given or ()
    }
