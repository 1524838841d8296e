"""One turn, in order: `begin`, `context`, then `commit` and `close`, or else `abort`.

The graph's nodes and the middleware are thin functions over this. Each step takes the graph's state and returns it
changed. No lock is held between the steps, so a model's call keeps nobody waiting.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from langchain_core.messages import AnyMessage, ToolMessage

from threadkeep.details import Details
from threadkeep.language.requests.spoken import language_of
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import Archive
from threadkeep.memory.context.gathering import Need, gather
from threadkeep.memory.inputs import now
from threadkeep.memory.turn import editing, prompt, records, refusals, syncing, window
from threadkeep.memory.turn.comparing import compare, own_id
from threadkeep.memory.turn.converting import as_record, is_passing, text_of, words_of
from threadkeep.memory.turn.notes import TurnNote, TurnState, until, with_turn
from threadkeep.models.chat.model import Chat
from threadkeep.records import Context
from threadkeep.settings import DEFAULT_WINDOW
from threadkeep.storage import forgotten, messages, users
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

_DIALOGUE_SHARE = 0.55  # of the prompt's tokens at most, so that recall always has room
_LEAST_MEMORY_SHARE = 0.25
_COMMAND_PAUSE_SECONDS = 1  # commands come in runs, which need no vectors meanwhile


@dataclass(frozen=True)
class Turn:
    """A user's turn on a thread that `owners.admit` has let them into."""

    memory: Memory
    user: str
    thread: str
    window: int = DEFAULT_WINDOW
    shared: tuple[str, ...] = ()

    def begin(self, state: TurnState, question: str | None = None, forked: bool = False) -> TurnState:
        """Bring window and archive into step, and read the question: that ID's, else an edited one or the last.

        With `forked`, the state is an earlier one that the caller chose, and the turns since are set aside.
        """
        if question is None:  # in another graph, where no guard has seen the input
            state = refusals.without_refused(self.memory, self.user, state)
            state = state if (at := window.edited_question(state)) is None else until(state, at)
        began, held, note = time.time(), state.get("messages", []), state.get("archived_window", {})
        question = question or window.last_question(held)
        found, changed = None, True
        with self._archive.database.read() as session:
            if user := users.find(session, self.user):
                found = compare(session, user, self.thread, held, note, question)
                changed = forked or editing.has_changes(session, found)
        if changed or user is None or found is None:  # rare, so only now is the lock taken
            with self._locked() as (session, user):
                found = compare(session, user, self.thread, held, note, question)
                editing.carry_over(self._archive, session, user, found, note, forked)
        with self._archive.database.read() as session:
            begun = syncing.in_step(session, user, found, note, self.window, changed)
        earlier, text = _asked(begun["messages"], found.question)
        begun["this_turn"] = TurnNote(
            question=found.question or "", language=language_of(text, earlier), began=began, why={}
        )
        return begun

    def context(self, state: TurnState, tokens: int, last_whole: bool = True) -> TurnState:
        """Pick what the model sees within `tokens`: the dialogue so far, and what memory has on the question."""
        held, turn = state["messages"], state["this_turn"]
        left, user = max(0, tokens - prompt.INSTRUCTION_TOKENS), self._archive.user(self.user)
        with self._archive.database.read() as session:
            before = syncing.dialogue_before(session, user, self.thread, held, turn["question"])
        dialogue = prompt.fitted(before, int(left * _DIALOGUE_SHARE), last_whole)
        shown = [str(message.id) for message in dialogue.messages if not is_passing(message)]
        earlier, text = _asked(held, turn["question"])
        if user and not text:  # a summary may have taken the question out of the state
            text = "".join(asked.text for asked in self._archive.by_id(user, [turn["question"]]).values())
        room = max(left - dialogue.tokens, int(left * _LEAST_MEMORY_SHARE))
        in_view = {*shown, *(str(message.id) for message in held[window.question_at(held, turn["question"]) :])}
        need = Need(text, room, self.thread, in_view - dialogue.cuts.keys(), earlier, self.shared)
        context = gather(self._archive, self.memory._recaller, user, need) if user and text.strip() else Context()
        why = records.seen_in(context) | {"conversation": shown, "conversation_cuts": dialogue.cuts}
        return with_turn(state, {"recalled": context.text, "conversation": dialogue.messages, "why": why})

    def commit(self, state: TurnState) -> tuple[TurnState, bool]:
        """Store what is new in one transaction, at the thread's end. It may be called again as the turn goes on.

        Also returns whether something that the turn saw was forgotten meanwhile. Then only the question is stored,
        and a stand-in for the reply.
        """
        held, note, turn = state["messages"], state.get("archived_window", {}), state.get("this_turn", {})
        noted = note.get("checksums", {})
        if all(noted.get(str(message.id)) == window.checksum(message) or is_passing(message) for message in held):
            return state, False
        question = turn.get("question") or window.last_question(held)
        with self._locked() as (session, user):
            found = compare(session, user, self.thread, held, note, question)
            refused = records.saw_forgotten(self._archive, user, state)
            if refused:
                found.held, turn = records.without_answer(found, held[-1], turn)
            editing.apply_edits(self._archive, session, user, found)
            editing.apply_removals(session, user, found, note)
            moved = editing.make_last(session, user, found)
            if not (is_lost := records.lost_its_question(session, user, found, state)):
                moved |= records.store(self._archive, session, user, found, turn)
            overtaken = moved or refused or (found.thread and found.thread.revision) != note.get("revision")
            stored = syncing.noted(session, user, self.thread, found.held) | {
                "overtaken": overtaken or note.get("overtaken", False)
            }
        if is_lost:
            stored["revision"] = None  # the window holds what the archive does not
        if refused and not records.is_answered(found.held[-1:]):
            stored["erasures"] = -1  # the turn goes on, and must still be refused at its end
            stored["checksums"] |= dict.fromkeys(found.forgotten, 0)
        return TurnState(messages=found.held, archived_window=stored, this_turn=turn), refused

    def record(self, state: TurnState, result: ToolMessage, details: Details) -> None:
        """Store a tool's result at once: the tool has acted, whatever becomes of the turn."""
        question = state["this_turn"]["question"]
        with self._locked() as (session, user):
            if not records.saw_forgotten(self._archive, user, {**state, "messages": [result]}):
                stored = as_record(result, self.thread, now(), details | {"answers": question})
                records.drop_broken_tries(self._archive, session, user, self.thread, [result])
                self._archive.append(session, self.user, [stored])

    def close(self, state: TurnState, chat: Chat | None = None) -> TurnState:
        """After the last `commit`: trim the window, and leave vectors and a model's extraction to the background."""
        held, note, turn = state["messages"], state.get("archived_window", {}), state.get("this_turn", {})
        if note.get("overtaken"):
            with self._archive.database.read() as session:
                held = syncing.until_reply(session, users.find(session, self.user), self.thread, held, self.window)
        kept = window.trimmed(held, self.window)
        if not turn.get("command"):
            self.memory._recaller.embed_later(self.user)
            self.memory._extract_later(self.user, chat)
        elif turn.get("tool") != "calculator":
            self.memory._recaller.embed_later(self.user, _COMMAND_PAUSE_SECONDS)
        # The IDs of what `memory` quotes stay in the checkpoint, as forgetting finds it by them.
        return TurnState(
            messages=kept,
            archived_window=note | {"checksums": syncing.checksums(kept), "overtaken": False},
            this_turn=TurnNote(why=turn["why"]) if "why" in turn else {},
        )

    def abort(self, given: Sequence[AnyMessage], began: float) -> None:
        """Store the input of a run that ended early, unless it is stored already or was forgotten meanwhile."""
        question = given[-1]
        ids = str(question.id), own_id(str(question.id), self.thread)
        with self._archive.database.read() as session:
            if (user := users.find(session, self.user)) is None:
                return
            stored = messages.by_id(session, user.id, ids).values()
            if any((record.thread, record.text) == (self.thread, text_of(question)) for record in stored):
                return
            lost = forgotten.among(session, self.user, forgotten.Kind.MESSAGE, ids)
            lost |= forgotten.among(session, self.user, forgotten.Kind.THREAD, [self.thread])
        if all(moment < began * 1e6 for moment in lost.values()):
            self.commit(self.begin({"messages": list(given)}))

    def update(self, state: TurnState, forked: bool) -> None:
        """Outside a turn: store what a caller has made of the state."""
        held, note = state.get("messages", []), state.get("archived_window", {})
        with self._locked() as (session, user):
            found = compare(session, user, self.thread, held, note, None)
            editing.carry_over(self._archive, session, user, found, note, forked)
            records.store(self._archive, session, user, found, {})

    def saw_forgotten(self, state: TurnState) -> bool:
        return records.saw_forgotten(self._archive, self._archive.user(self.user), state)

    def view(self, state: TurnState) -> list[AnyMessage] | None:
        """The window as the archive has it, if the thread has changed behind the state. It changes nothing."""
        with self._archive.database.read() as session:
            user = users.find(session, self.user)
            return syncing.view(session, user, self.thread, state, self.window) if user else None

    @property
    def _archive(self) -> Archive:
        return self.memory._archive

    @contextmanager
    def _locked(self) -> Iterator[tuple[Session, User]]:
        with self._archive.database.write() as session:
            yield session, users.lock_or_create(self._archive.database, session, self.user)


def _asked(held: Sequence[AnyMessage], question: str | None) -> tuple[list[str], str]:
    """The user's earlier messages, and the question."""
    at = window.question_at(held, question)
    earlier = [words_of(message) for message in held[:at] if message.type == "human"]
    return earlier, "".join(map(words_of, held[at : at + 1]))
