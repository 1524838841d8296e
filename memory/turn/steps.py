"""The steps of a turn. No lock is held between them, so a model's call keeps nobody waiting."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.errors import InputError
from threadkeep.memory.archive import marks
from threadkeep.memory.archive.inputs import OWN_USER, new_id
from threadkeep.memory.context.conversation import conversation_before
from threadkeep.memory.context.gathering import Need, gather
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.profile.keeper import ProfileKeeper
from threadkeep.memory.search.recaller import Recaller
from threadkeep.memory.turn import owners, resent
from threadkeep.memory.turn.placement import MOST_STEPS, Placement, Placer
from threadkeep.memory.turn.records import Begun, Committed, Prompt, Sent, Turn
from threadkeep.memory.turn.writing import Writer
from threadkeep.records import Link, Message, Source
from threadkeep.storage import messages, threads, users
from threadkeep.storage.database import Session
from threadkeep.storage.threads import ThreadState

_CONVERSATION_SHARE, _LEAST_MEMORY_SHARE = 0.55, 0.25  # of the prompt's tokens
_RECENT_MESSAGES, _MOST_CANDIDATES = 2_000, 8


@dataclass(frozen=True)
class Turns:
    archive: Archive
    recaller: Recaller
    profiles: ProfileKeeper

    def state(self, user: str | None, thread: str) -> ThreadState:
        with self.archive.database.read() as session:
            return threads.state(session, user or OWN_USER + thread, thread)

    def admit(
        self,
        thread: str,
        user: str | None,
        saved_for: str | None = None,
        claim: bool = True,
        state: ThreadState | None = None,
    ) -> tuple[str, ThreadState]:
        return owners.admit(self.archive.database, thread, user, state or self.state(user, thread), saved_for, claim)

    def find_thread(self, name: str, history: Sequence[Message], question: Message) -> str:
        """For a client that names none: the user's thread that this history goes on from, or else a new one."""
        asked = [exchange.question.text for exchange in resent.exchanges(history)]
        with self.archive.database.read() as session:
            user = users.find(session, name)
            for after in (max(0, user.last_seq - _RECENT_MESSAGES), 0) if user else ():
                assert user is not None
                texts = dict.fromkeys([*asked[:-3:-1], *asked[:1]] or [question.text])
                names = (
                    n
                    for text in texts
                    for n in messages.threads_asking(session, user.id, text, after, _MOST_CANDIDATES)
                )
                paths = {
                    n: messages.dialogue(session, threads.find_or_create(session, user.id, n), resent.MOST_COMPARED)
                    for n in dict.fromkeys(names)
                }
                if thread := resent.continued(history, question, paths):
                    return thread
                if not after or not asked:
                    break
        return marks.unnamed_thread(new_id())

    def begin(self, name: str, thread: str, sent: Sent, state: ThreadState | None = None) -> Begun:
        """It writes only if the head must move, and then stores the question in the same transaction."""
        state = state or self.state(name, thread)
        if state.user and not sent.removed and sent.checkpoint is None:
            with self.archive.database.read() as session:
                placement = Placer(session, state.user, thread, state.thread_id, state.head).place(sent)
            if not _changes_tree(placement, state.head):
                return _begun(state, thread, sent, placement, [*placement.new, placement.question])
        with self._writing(name, thread) as (writer, state):
            if writer.undo_edits(sent.checkpoint):
                writer, state = self._writer(writer.session, name, thread)
            placement = writer.place(sent)
            if placement.was_forgotten or not (sent.removed or _changes_tree(placement, state.head)):
                return _begun(state, thread, sent, placement, [*placement.new, placement.question])
            writer.branch(placement, sent)
            return _begun(threads.state(writer.session, name, thread), thread, sent, placement, [])

    def context(
        self,
        turn: Turn,
        need: Need,
        unstored: Sequence[Message] = (),
        last_whole: bool = True,
        with_conversation: bool = True,
    ) -> Prompt:
        """Within `need.tokens`. `unstored` is what stands before the question in the caller's window."""
        with self.archive.database.read() as session:
            state = threads.state(session, turn.user, turn.thread)
            if (user := state.user) is None:
                return Prompt()
            share = int(need.tokens * _CONVERSATION_SHARE) * with_conversation
            question = messages.by_id(session, user.id, [turn.question] * bool(turn.last)).get(turn.question)
            shown, size = conversation_before(session, user, state.thread_id, question, unstored, share, last_whole)
        in_view = {turn.question, *need.in_view, *(message.id for message in shown if message.is_whole)}
        room = max(need.tokens - size, int(need.tokens * _LEAST_MEMORY_SHARE))
        need = replace(
            need,
            text=need.text or (question.text if question else ""),
            tokens=room,
            in_view=in_view,
            budget=need.tokens,
            opens_thread=not unstored and (question.parent_seq in (None, 0) if question else state.head is None),
        )
        gathered = gather(self.archive, self.recaller, self.profiles, user, need)
        sources = [Source(Link.CONVERSATION, m.id, m.seq, None if m.is_whole else m.spans) for m in shown]
        return Prompt(gathered.profile, shown, gathered.recalled, [*sources, *gathered.links])

    def commit(
        self,
        turn: Turn,
        new: Sequence[Message],
        seen: Collection[int] = (),
        stand_in: Message | None = None,
        command: Details | None = None,
    ) -> Committed:
        """Append what is not stored yet, in one transaction. It may be called again as the turn goes on.

        `seen` has the numbers of all that the turn has read. If one of them was forgotten meanwhile, the answers are
        not stored, and `stand_in` takes their place. `command` marks the question as a request to us.
        """
        with self._writing(turn.user, turn.thread, turn.claims) as (writer, state):
            session, user = writer.session, writer.user
            overtaken = (state.revision, user.erasures) != (turn.revision, turn.erasures)
            given = _as_turn(
                [replace(m, details=m.details | command) if command and m.id == turn.question else m for m in new],
                turn.question,
            )
            if refused := self._has_lost(writer, turn, [*seen, turn.last]):
                given = [m for m in given if not any(source.link == Link.QUESTION for source in m.sources)]
                given = _as_turn([*given, *filter(None, [stand_in])], turn.question)
            if user.erasures != turn.erasures:
                lost = marks.resent_among(session, user, given)
                if turn.question in lost or (turn.last and not messages.seqs_of(session, user.id, [turn.question])):
                    return Committed(turn, overtaken=True, refused=True)
                given = [message for message in given if message.id not in lost]
            if not given:
                return Committed(turn, overtaken=overtaken, refused=refused)
            stored, revision = self._store(writer, state, turn, given, command or {})
        last = max(stored.values(), key=lambda message: (message.position, message.seq))
        return Committed(replace(turn, revision=revision, last=last.seq), stored, overtaken, refused)

    def resume(self, name: str, thread: str, question: str, erasures: int | None) -> Turn | None:
        """A turn of which the caller has no record, if its question is stored."""
        with self.archive.database.read() as session:
            state = threads.state(session, name, thread)
            asked = messages.by_id(session, state.user.id, [question]).get(question) if state.user else None
            if asked is None or asked.thread != thread:
                return None
            after = messages.following(session, state.thread_id, asked, MOST_STEPS)
        last = [asked, *takewhile(lambda message: message.role == "tool", after)][-1]
        return replace(self.unbegun(name, thread, question), erasures=erasures, last=last.seq)

    def unbegun(self, name: str, thread: str, question: str) -> Turn:
        user = self.archive.user(name)
        return Turn(name, user.id if user else 0, thread, question, None, None)

    def erasures(self, name: str) -> int | None:
        return user.erasures if (user := self.archive.user(name)) else None

    def numbers_of(self, name: str, ids: Collection[str]) -> dict[str, int]:
        with self.archive.database.read() as session:
            return messages.seqs_of(session, user.id, ids) if ids and (user := users.find(session, name)) else {}

    def has_lost(self, name: str, erasures: int | None, seen: Collection[int], user_id: int | None = None) -> bool:
        """Whether any of these messages was forgotten since the user's counter stood so."""
        if (user := self.archive.user(name)) is None or user_id not in (None, user.id):
            return True
        if user.erasures == erasures:
            return False
        with self.archive.database.read() as session:
            return len(messages.ids_of(session, user.id, seqs := set(seen) - {0})) < len(seqs)

    def note_tool(self, turn: Turn, call_id: str, has_started: bool) -> None:
        """Before a tool acts, and again if it only asks for approval. A call that has started is never "not run"."""
        with self._writing(turn.user, turn.thread) as (writer, _):
            end = reversed(messages.in_thread(writer.session, writer.thread_id, MOST_STEPS))
            if caller := next((m for m in end if any(c["id"] == call_id for c in m.details.get("calls", ()))), None):
                started = [key for key in caller.details.get("started", ()) if key != call_id] + [call_id] * has_started
                messages.set_details(writer.session, writer.user.id, caller.seq, caller.details | {"started": started})

    def update(self, name: str, thread: str, sent: Sent) -> None:
        """Outside a turn: store what a caller has made of a thread's state."""
        with self._writing(name, thread) as (writer, _):
            if writer.undo_edits(sent.checkpoint):
                writer, _ = self._writer(writer.session, name, thread)
            writer.go_back_to(writer.fork_point(sent.checkpoint))
            lost = marks.resent_among(writer.session, writer.user, sent.history)
            given, stored = writer.identify([message for message in sent.history if message.id not in lost])
            for message in (m for m in given if m.id in stored and m.text != stored[m.id].text):
                writer.edit(stored[message.id], message, {"in_state": True})
            writer.take_out(sent)
            writer.append(_as_turn([message for message in given if message.id not in stored], ""))

    def window(self, name: str, thread: str, size: int, until: int = 0) -> tuple[ThreadState, list[Message]]:
        """The system messages, and at least `size` messages up to the head or that number, back to their question."""
        with self.archive.database.read() as session:
            state = threads.state(session, name, thread)  # first, so that a write meanwhile shows as a change later
            if state.user is None or state.row is None:
                return state, []
            last = messages.by_seq(session, state.user.id, [until] * bool(until)).get(until)
            said = messages.dialogue(session, state.row.id, size, last)
            if len(said) == size and all(message.role != "user" for message in said):
                said = messages.dialogue(session, state.row.id, limits.WINDOW_MESSAGES, last)
            return state, [*messages.system_messages(session, state.row.id), *said]

    def _has_lost(self, writer: Writer, turn: Turn, seen: Collection[int]) -> bool:
        return writer.user.erasures != turn.erasures and self.has_lost(turn.user, turn.erasures, seen, turn.user_id)

    def _store(
        self, writer: Writer, state: ThreadState, turn: Turn, given: list[Message], command: Details
    ) -> tuple[dict[str, Message], int | None]:
        session, user = writer.session, writer.user
        asked = [] if any(message.id == turn.question for message in given) else [replace(given[0], id=turn.question)]
        named, stored = writer.identify([*given, *asked])
        new = list({message.id: message for message in named[: len(given)] if message.id not in stored}.values())
        question, is_current = stored.get(turn.question), state.revision == turn.revision
        for message in (m for m in named[: len(given)] if m.id in stored and m.text != stored[m.id].text):
            stored[message.id], is_current = writer.edit(stored[message.id], message), False
        if question:
            own = Source(Link.QUESTION, turn.question)
            new = [
                replace(m, sources=tuple(replace(s, seq=question.seq) if s == own else s for s in m.sources))
                for m in new
            ]
            if any(message.role == "assistant" for message in new):
                writer.set_answered(stored[turn.question], True)
            if command.get("command") and not question.details.get("command"):
                self.archive.mark_as_command(session, user, stored[turn.question].seq, command)
        asked_at = next((at for at, message in enumerate(given) if message.id == turn.question), 0)
        steps = [
            stored[m.id] for m in named[asked_at:] if m.id in stored and (m.role != "user" or m.id == turn.question)
        ]
        if new and (is_current or not (steps or turn.last)):
            thread_id = state.thread_id or threads.create(session, user.id, turn.thread)
            added, revision = self.archive.append_to_head(session, user, thread_id, state.head, new)
        else:
            steps += messages.by_seq(session, user.id, [turn.last]).values()
            last = max(steps, key=lambda message: (message.position, message.seq), default=None)
            added = writer.continue_after(last, question, new) if last and new else writer.append(new)
            revision = None  # the turn's next write must look for its place too
        stored |= {message.id: message for message in added}
        return {old.id: stored[message.id] for old, message in zip(given, named, strict=False)}, revision

    @contextmanager
    def _writing(self, name: str, thread: str, claims: bool = False) -> Iterator[tuple[Writer, ThreadState]]:
        with self.archive.database.write() as session:
            writer, state = self._writer(session, name, thread)
            if claims and state.owner is None:  # forgetting has released the thread during the turn
                threads.claim(session, name, thread)
            yield writer, state

    def _writer(self, session: Session, name: str, thread: str) -> tuple[Writer, ThreadState]:
        self.archive.database.lock_user(session, name)
        while (state := threads.state(session, name, thread)).user is None:
            users.lock_or_create(self.archive.database, session, name)
        return Writer(session, state.user, thread, state.thread_id, state.head, self.archive), state


def _changes_tree(placement: Placement, head: Message | None) -> bool:
    has_open_calls = head is not None and head.role == "tool"
    moves = placement.parent != head or placement.question.seq or placement.replaces or placement.edits
    return bool(moves or has_open_calls) and not placement.was_forgotten


def _begun(state: ThreadState, thread: str, sent: Sent, placement: Placement, pending: list[Message]) -> Begun:
    if len(placement.new) > limits.WINDOW_MESSAGES and not sent.is_whole:  # such a caller has no window of ours
        raise InputError(f"A turn takes {limits.WINDOW_MESSAGES:,} new messages at most. Use Memory.add for more.")
    assert state.user is not None
    user, question, last = state.user, placement.question, state.head.seq if state.head and not pending else 0
    turn = Turn(user.name, user.id, thread, question.id, user.erasures, state.revision, last, state.owner is not None)
    knew_some = len(pending) <= len(sent.history)
    pending = [] if placement.was_forgotten else pending
    return Begun(
        turn, question, pending, placement.instructions, knew_some, placement.dropped_forgotten, placement.was_forgotten
    )


def _as_turn(new: Sequence[Message], question: str) -> list[Message]:
    """Each answer has the question among its sources, and a question that has no reply says so."""
    asked = next((at for at, message in enumerate(new) if message.id == question), -1)
    is_answered = any(message.role == "assistant" for message in new[asked + 1 :])
    said = [message for message in new if message.role != "system"]
    unanswered = {m.id for m, after in pairwise([*said, None]) if m and (after is None or after.role == "user")}
    marked, own = [], Source(Link.QUESTION, question)
    for at, message in enumerate(new):
        if message.role == "user":
            details = message.details.copy()
            details.pop("unanswered", None)
            if message.id in unanswered or (at == asked and not is_answered):
                details["unanswered"] = True
            message = replace(message, details=details)
        elif question and at > asked and message.role != "system" and own not in message.sources:
            message = replace(message, sources=(own, *message.sources))
        marked.append(message)
    return marked
