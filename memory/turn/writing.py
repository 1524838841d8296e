"""A turn's writes to the tree. The caller has locked the user in the session."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from threadkeep.details import Details
from threadkeep.memory.archive.inputs import new_id, now
from threadkeep.memory.archive.tree import Tree
from threadkeep.memory.turn.placement import MOST_STEPS, Placement, Placer
from threadkeep.memory.turn.records import Sent
from threadkeep.records import THREAD_END, Link, Message, Source
from threadkeep.storage import messages, sources, threads, tree

ALL_MESSAGES = "__remove_all__"  # LangGraph's name for them, among the IDs to remove
_NOT_RUN = (
    "Not run: this call was still waiting for approval when the user sent a new message. "
    "Tell the user so, and call it again if it is still wanted."
)
_NO_RESULT = "No result: the run ended while this tool was at work. It may have acted, so check before you repeat it."


@dataclass(frozen=True)
class Writer(Placer):
    archive: Tree

    def branch(self, placement: Placement, sent: Sent) -> None:
        """Move the head to the question's parent, and store the question with it."""
        question, old = placement.question, placement.replaces
        self.go_back_to(placement.parent)
        if old and old.text == question.text and old.details.get("unanswered") and not self._answers_of(old):
            self.archive.remove(self.session, self.user, [old])
        elif old and old.id == question.id:
            self.archive.retire(self.session, self.user, old)
        for stored, changed in placement.edits:
            self.edit(stored, changed)
        self.take_out(sent)
        if question.seq:
            self.set_answered(question, False)
            return
        unanswered = replace(question, details=question.details | {"unanswered": True})
        answered = {message.details.get("call_id") for message in placement.new}
        stand_ins = [result for result in self._results_for_open_calls() if result.details["call_id"] not in answered]
        self.append([*stand_ins, *placement.new, unanswered])

    def go_back_to(self, head: Message | None) -> None:
        if head != self.head:
            self.archive.move_head(self.session, self.user, self.thread, head)

    def undo_edits(self, checkpoint: Sequence[int] | None) -> bool:
        """Those that `update_state` has made since. What `Memory.update` has corrected stays so."""
        then = messages.by_seq(self.session, self.user.id, checkpoint or ()).values()
        edited = [old for old in then if self.in_its_place(old).details.get("in_state") and old.aside]
        for old in edited:
            self.archive.undo_edit(self.session, self.user, self.in_its_place(old), old)
        return bool(edited)

    def edit(self, old: Message, changed: Message, details: Details | None = None) -> Message:
        [old] = messages.by_seq(self.session, self.user.id, [old.seq]).values()  # an earlier edit may have moved it
        if old.aside:
            return old
        kept = Details(usage=old.details["usage"]) if "usage" in old.details else Details()
        details = kept | changed.details | (details or {}) | {"edited": True}
        details.pop("unanswered", None)
        details |= {"unanswered": True} if "unanswered" in old.details else {}
        return self.archive.edit(self.session, self.user, old, replace(old, text=changed.text, details=details))

    def take_out(self, sent: Sent) -> None:
        if not sent.removed:
            return
        named = messages.by_id(self.session, self.user.id, sent.removed).values()
        removed = [message for message in named if message.thread == self.thread and not message.aside]
        if ALL_MESSAGES in sent.removed:
            removed = [*messages.system_messages(self.session, self.thread_id), *self._path_end(1)]
        tree.set_removed(self.session, self.user.id, (message.seq for message in removed))
        if (said := [message for message in removed if message.role != "system"]) and sent.trims:
            tree.set_removed_before(self.session, self.thread_id, min(said, key=lambda m: (m.position, m.seq)))
        threads.note_change(self.session, self.thread_id)

    def append(self, new: Sequence[Message]) -> list[Message]:
        at_end = [replace(message, parent=THREAD_END) for message in new]
        return self.archive.append(self.session, self.user.name, at_end) if new else []

    def continue_after(self, last: Message, question: Message | None, new: Sequence[Message]) -> list[Message]:
        """For a turn that has stored `last` and was then overtaken, resumed or replayed."""
        if (last := self.in_its_place(last)).aside:
            self.go_back_to(last)
            return self.append(new)
        call_ids, following = {m.details.get("call_id") for m in new} - {None}, self._following(last, MOST_STEPS)
        results = list(takewhile(lambda message: "call_id" in message.details, following))
        stand_ins = [m for m in results if m.details["call_id"] in call_ids and m.details.get("raised")]
        self.archive.remove(self.session, self.user, stand_ins)
        following = [message for message in following if message not in stand_ins]
        while following and following[0] in results and following[0].details["call_id"] not in call_ids:
            last = following.pop(0)  # of a call that ran beside ours
        if following and not (question and following[0] in self._answers_of(question)):
            return self.archive.insert_after(self.session, self.user, last, new)
        self.archive.move_head(self.session, self.user, self.thread, last)  # another answer to our question makes way
        return self.append(new)

    def set_answered(self, question: Message, is_answered: bool) -> None:
        details = question.details.copy()
        details.pop("unanswered", None)
        details |= {} if is_answered else {"unanswered": True}
        if details != question.details:
            messages.set_details(self.session, self.user.id, question.seq, details)

    def _answers_of(self, question: Message) -> list[Message]:
        """Those of the messages after it that a turn stored as its answers."""
        after = messages.following(self.session, self.thread_id, question, MOST_STEPS)
        own = sources.of(self.session, self.user.id, (message.seq for message in after))
        return [m for m in after if Source(Link.QUESTION, seq=question.seq) in own.get(m.seq, ())]

    def _results_for_open_calls(self) -> list[Message]:
        """A new question ends the turn before it, so each call that has no result gets one that says why."""
        end = self._path_end(MOST_STEPS)[::-1]
        done = [message.details["call_id"] for message in takewhile(lambda m: "call_id" in m.details, end)]
        results = []
        for caller in end[len(done) :][:1]:
            own = sources.of(self.session, self.user.id, [caller.seq]).get(caller.seq, ())
            for call in (call for call in caller.details.get("calls", ()) if call["id"] not in done):
                has_started = call["id"] in caller.details.get("started", ())
                details = Details(call_id=call["id"], tool=call["name"], failed=True, stock=True)
                result = replace(
                    caller,
                    id=new_id(),
                    text=_NO_RESULT if has_started else _NOT_RUN,
                    at=now(),
                    position=0,
                    details=details | ({"raised": True} if has_started else {"withdrawn": True}),
                    sources=tuple(source for source in own if source.link == Link.QUESTION),
                )
                results.append(result)
        return results

    def _path_end(self, count: int) -> list[Message]:
        return messages.in_thread(self.session, self.thread_id, count)
