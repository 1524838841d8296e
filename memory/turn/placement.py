"""Finds the question's parent in the tree, and what else the messages that were sent change. It only reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from threadkeep.errors import InputError
from threadkeep.memory.archive import marks
from threadkeep.memory.archive.versions import children_aside
from threadkeep.memory.turn import resent, system_messages
from threadkeep.memory.turn.records import Sent
from threadkeep.records import Message
from threadkeep.storage import messages
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

MOST_STEPS = 200  # calls, results and attachments between a question and its reply


@dataclass
class Placement:
    question: Message  # it has a number if it is stored, and is then answered anew
    parent: Message | None  # what the thread goes on from: its head, unless this is an edit, a fork or a second try
    new: list[Message] = field(default_factory=list)  # they go between the parent and the question
    edits: list[tuple[Message, Message]] = field(default_factory=list)  # in their places
    replaces: Message | None = None  # the question's earlier version
    instructions: list[Message] = field(default_factory=list)
    dropped_forgotten: bool = False
    was_forgotten: bool = False


@dataclass(frozen=True)
class Placer:
    session: Session
    user: User
    thread: str
    thread_id: int  # 0 while nothing is stored in it
    head: Message | None

    def place(self, sent: Sent) -> Placement:
        given = [*sent.history, sent.question or self._last_question(sent)]
        (*history, question), stored = self.identify(given) if sent.has_ids else (given, {})
        lost = marks.resent_among(self.session, self.user, given, sent.has_ids)
        placement = Placement(
            question, self.fork_point(sent.checkpoint), dropped_forgotten=bool(lost), was_forgotten=given[-1].id in lost
        )
        is_lost = {m.id for m, as_given in zip(history, given, strict=False) if as_given.id in lost}
        placement.instructions = [m for m in history if m.id in is_lost and m.role == "system"]
        history = [message for message in history if message.id not in is_lost]
        if not placement.was_forgotten:
            self._place_history(placement, sent, history, stored)
            self._place_question(placement, sent, stored.get(question.id))
        return placement

    def identify(self, given: Sequence[Message]) -> tuple[list[Message], dict[str, Message]]:
        """The messages under their IDs in this thread, and those of them that are stored."""
        stored = messages.by_id(self.session, self.user.id, (message.id for message in given))
        taken = {key: marks.own_id(key, self.thread) for key, old in stored.items() if old.thread != self.thread}
        stored = {key: old for key, old in stored.items() if key not in taken}
        stored |= messages.by_id(self.session, self.user.id, taken.values())
        renamed = (
            replace(m, id=taken[m.id], details=m.details | {"sent_as": m.id}) if m.id in taken else m for m in given
        )
        return list(renamed), stored

    def fork_point(self, checkpoint: Sequence[int] | None) -> Message | None:
        """Messages that were only added since a checkpoint are no other branch, and stay."""
        if checkpoint is None or self.head is None or self.head.seq in checkpoint[-1:]:
            return self.head
        then = messages.by_seq(self.session, self.user.id, checkpoint)
        last = next((self.in_its_place(then[seq]) for seq in reversed(checkpoint) if seq in then), None)
        if checkpoint and (last is None or last.thread != self.thread):
            return self.head
        if last and last.aside:
            return last
        later = self._following(last, None)
        turn = next((at for at, m in enumerate(later) if "usage" in m.details or "unanswered" in m.details), None)
        if turn is None:
            return self.head
        asked = max((at for at in range(turn + 1) if later[at].role == "user"), default=turn)
        return [last, *later][asked]

    def in_its_place(self, message: Message) -> Message:
        """The message, or the version that an edit has put in its place."""
        if message.version_of and (holder := messages.by_id(self.session, self.user.id, [message.version_of])):
            return next((new for new in holder.values() if new.details.get("edited") and not new.aside), message)
        return message

    def _last_question(self, sent: Sent) -> Message:
        asked = messages.requests(self.session, self.thread_id, len(sent.removed) + 1)
        if question := next((message for message in reversed(asked) if message.id not in sent.removed), None):
            return question
        raise InputError('There is no message of the user\'s to answer. Pass {"messages": [("user", "your text")]}.')

    def _place_history(
        self, placement: Placement, sent: Sent, history: list[Message], stored: dict[str, Message]
    ) -> None:
        """Only what follows the last message that we know can be new."""
        said = [message for message in history if message.role != "system"]
        known = [(message, stored[message.id]) for message in history if message.id in stored]
        # If we have edited a message, another text under its ID is the sender's outdated copy.
        placement.edits = [(old, new) for new, old in known if new.text != old.text and not old.details.get("edited")]
        anchor, rest, by_text = None, said, False
        if known_said := [(new, old) for new, old in known if new.role != "system"]:
            last, anchor = known_said[-1]
            rest = said[said.index(last) + 1 :]
        if rest and self.head and (matched := self._match(placement, rest, anchor)):
            (anchor, rest), by_text = matched, not known_said
        if anchor and anchor.role == "user" and not anchor.aside and (answers := self._answers(anchor)):
            anchor, rest = answers[-1], rest[len(list(takewhile(lambda message: message.role != "user", rest))) :]
        is_ours = anchor and (sent.is_whole or anchor.aside or "usage" in anchor.details)  # not an example
        if is_ours and anchor and (by_text or sent.may_fork) and (sent.is_whole or not rest):
            placement.parent = self.fork_point([anchor.seq])
        if rest and marks.may_hold_forgotten(self.session, self.user, self.thread, anchor):
            rest, placement.dropped_forgotten = [], True
        if rest and rest[-1].role == "user" and rest[-1].text == placement.question.text:
            rest = rest[:-1]  # a run that was killed left it in its checkpoint, and it is asked again
        system = [message for message in history if message.role == "system" and message.id not in stored]
        if system and self.head:
            held = messages.system_messages(self.session, self.thread_id)
            system, edits = system_messages.sort_out(system, held, bool(anchor) and history[0] is system[0])
            placement.edits += edits
        new = {id(message) for message in (*system, *rest)}
        placement.new = list({message.id: message for message in history if id(message) in new}.values())

    def _match(
        self, placement: Placement, sent: list[Message], known: Message | None
    ) -> tuple[Message, list[Message]] | None:
        """By text: the last stored message of the history, and what follows it there."""
        path = [] if known else messages.dialogue(self.session, self.thread_id, resent.MOST_COMPARED)
        anchor, rest, starts = known, sent, [(known.seq if known else 0, sent)]
        if match := resent.match(sent, path):
            after = sent[next(at for at, message in enumerate(sent) if message is match.sent.question) + 1 :]
            anchor = [match.stored.question, *match.stored.answers][-1]
            steps = resent.steps_in_common(match.sent.answers, match.stored.answers)
            rest = after[len(match.sent.answers) if match.stored.reply else steps :]
            starts = [(match.stored.question.seq, after)] * (match.sent.reply != match.stored.reply)
            starts.append((anchor.seq, rest))
            if match.changed and not marks.may_hold_forgotten(self.session, self.user, self.thread, None):
                placement.edits += [(old, new) for old, new in match.changed if not old.details.get("edited")]
        elif [(m.role, m.text) for m in sent] == [(m.role, m.text) for m in path[: len(sent)]]:
            return path[len(sent) - 1], []  # a greeting, which stands before any question
        if starts := [(start, following) for start, following in starts if following]:
            children = children_aside(self.session, self.thread_id)
            for start, following in starts:
                if reached := resent.follow_aside(children, start, following):
                    at = next(at for at, message in enumerate(following) if message is reached[0])
                    return reached[1], following[at + 1 :]
        return (anchor, rest) if anchor else None

    def _place_question(self, placement: Placement, sent: Sent, stored: Message | None) -> None:
        question = placement.question
        if earlier := stored or (None if placement.new else self._earlier_try(placement, sent)):
            answers = [] if earlier.aside else self._answers(earlier)
            has_failed = earlier.details.get("unanswered") and not (answers or earlier.aside)
            if earlier.text == question.text and (stored or sent.is_whole) and (not has_failed or earlier == self.head):
                attached = takewhile(lambda message: message.role == "document", answers)
                placement.question, placement.parent, placement.new = earlier, [earlier, *attached][-1], []
                return
            placement.replaces = earlier
            if not (has_failed and earlier.text == question.text):  # such a one is asked anew at the thread's end
                placement.parent = next(
                    iter(messages.by_seq(self.session, self.user.id, [earlier.parent_seq]).values()), None
                )

    def _earlier_try(self, placement: Placement, sent: Sent) -> Message | None:
        """The question that this one repeats or replaces, although it has another ID."""
        head, text = self.head, placement.question.text
        if head is None:
            return None
        if placement.parent != head:
            return next((m for m in self._following(placement.parent, MOST_STEPS) if m.role == "user"), None)
        if sent.is_whole and not sent.history:
            # A client that has never sent a history may be one that sends only its newest message.
            asked = messages.requests(self.session, self.thread_id, 2, first=True)
            is_first = [message.text for message in asked] == [text] or any("with_history" in m.details for m in asked)
            if is_first:
                return asked[0]
        if head.removed or head.id in sent.removed:
            end = messages.in_thread(self.session, self.thread_id, MOST_STEPS)
            return next((m for m in [m for m in end if m.role == "user"][-1:] if m.text == text), None)
        return head if head.details.get("unanswered") and head.text == text else None

    def _answers(self, question: Message) -> list[Message]:
        following = [] if question == self.head else self._following(question, MOST_STEPS)
        return list(takewhile(lambda message: message.role not in ("user", "system"), following))

    def _following(self, message: Message | None, count: int | None) -> list[Message]:
        if message and message.aside:
            return []
        return messages.following(self.session, self.thread_id, message, count)
