"""What came from the messages that are forgotten, by the table of sources.

A reply that answers or quotes one goes, and so does a summary or a profile entry that rests on one. A reply whose
writer saw one loses the sentences that give it away. Any other reply loses a sentence only if that cannot be chance.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from threadkeep.memory.forgetting.traces import Place, Traces
from threadkeep.memory.profile import entries
from threadkeep.records import Link, Message, Source
from threadkeep.storage import messages, sources, threads
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

_UNRECORDED_REACH = 20  # messages; how far back a reply with no record is taken to have seen its own thread
_MOST_NEEDLES = 60
_TAKES_ALONG = Link.QUESTION, Link.QUOTE, Link.BASIS


@dataclass(frozen=True)
class Loss:
    message: Message
    taken: str
    kept: str = ""  # empty if it goes whole


@dataclass
class Derived:
    session: Session
    user: User
    traces: Traces
    named: Mapping[int, Message]
    staying_facts: Collection[str]
    losses: dict[int, Loss] = field(default_factory=dict)
    _seen_unrecorded: dict[int, set[int]] = field(default_factory=dict)  # what stands shortly before a reply
    _lost_results: set[int] = field(default_factory=set)

    def find(self, documents: Collection[str]) -> list[Loss]:
        """`documents` are the threads of those that go, whose earlier versions a reply may have used."""
        first = min(self.named.values(), key=lambda message: message.position)
        citing = sources.citing(self.session, self.user.id, documents)
        suspects = citing | sources.unrecorded(self.session, self.user.id, min(self.named))
        suspects |= {entry.seq for entry in entries.stored(self.session, self.user, history=True)}
        alike = self._alike()
        self.traces.excuse_codes_in(m for m in alike if not is_by_agent(m) or m.position < first.position)
        suspects |= {message.seq for message in alike if is_by_agent(message) and message.position >= first.position}
        lost = list(self.named.values())
        while lost:
            suspects |= sources.derived_from(self.session, self.user.id, [m.seq for m in lost]) | self._following(lost)
            candidates = messages.by_seq(self.session, self.user.id, suspects - self.named.keys())
            own = sources.of(self.session, self.user.id, candidates)
            lost, suspects = [], set()
            for seq, message in sorted(candidates.items()):
                loss = self._judge(message, own.get(seq, []), seq in citing) if is_by_agent(message) else None
                if loss and (seq not in self.losses or len(loss.kept) < len(self.losses[seq].kept)):
                    self.losses[seq] = loss
                    lost.append(message)
        return sorted(self.losses.values(), key=lambda loss: (loss.message.position, loss.message.seq))

    def _alike(self) -> list[Message]:
        """The messages that may repeat the text although their writer is not known to have seen it."""
        if len(needles := sorted(self.traces.needles)) > _MOST_NEEDLES:
            needles = [""]
        alike = messages.holding_any(self.session, self.user.id, needles) if needles else []
        return [message for message in alike if message.seq not in self.named]

    def _following(self, lost: Sequence[Message]) -> set[int]:
        """What stands shortly after them in their threads: the rest of their turns, and replies with no record."""
        parents, suspects = {message.parent_seq for message in lost if not message.aside}, set[int]()
        for message in (message for message in lost if message.seq not in parents or "calls" in message.details):
            thread_id = threads.find_or_create(self.session, self.user.id, message.thread)
            after = [] if message.aside else messages.following(self.session, thread_id, message, _UNRECORDED_REACH)
            after += [m for m in messages.set_aside_in(self.session, thread_id) if m.parent_seq == message.seq]
            in_turn = list(takewhile(lambda each: each.role != "user", after))
            called = {call["id"] for call in message.details.get("calls", ())}
            results = takewhile(lambda each: "call_id" in each.details, after)
            self._lost_results.update(each.seq for each in results if each.details["call_id"] in called)
            has_no_record = (m for m in after if "window" in m.details.get("usage", {"window": 0}))
            for later in (*in_turn, *(each for each in has_no_record if "call_id" not in each.details)):
                self._seen_unrecorded.setdefault(later.seq, set()).add(message.seq)
                suspects.add(later.seq)
        return suspects

    def _judge(self, message: Message, own: Sequence[Source], cites_document: bool) -> Loss | None:
        lost = [source for source in own if self._is_lost(source.seq) and source.link != Link.ENDED_BY]
        quotes_document = cites_document and any(source.link in (Link.QUOTE, Link.BASIS) for source in own)
        if quotes_document or message.seq in self._lost_results or any(s.link in _TAKES_ALONG for s in lost):
            return Loss(message, message.text)
        if not _has_words_of_its_own(message):
            return None
        seen = self._keys_behind(source.seq for source in lost)
        is_witness = cites_document or message.seq in self._seen_unrecorded or self._may_have_seen_any(message, own)
        kept = messages.by_seq(self.session, self.user.id, (s.seq for s in own if not self._is_lost(s.seq)))
        question = self._question_of(message, own, kept)
        if lost or is_witness:
            others = [m.text for m in kept.values() if m.role not in ("assistant", "summary") and m.text != question]
            places = self.traces.by_witness(message.text, question, self.traces.keys if is_witness else seen, others)
        elif message.details.get("by_model") and self.traces.shares_a_key(message.text):
            return Loss(message, message.text)
        else:
            places = self.traces.by_stranger(message.text, question)
        return _loss(message, places) if places else None

    def _is_lost(self, seq: int) -> bool:
        return seq in self.named or seq in self.losses

    def _keys_behind(self, seqs: Iterable[int]) -> set[str]:
        """What a writer could learn from these: a reply passes on the keys that it had."""
        keys: set[str] = set()
        for seq in seqs:
            keys |= self.traces.keys_of[seq] if seq in self.named else self.traces.terms(self.losses[seq].taken)
        return keys & self.traces.keys

    def _may_have_seen_any(self, message: Message, own: Sequence[Source]) -> bool:
        if message.role == "profile":  # the model had a batch of messages and the other entries before it
            return not message.details.get("by_user")
        has_lost_fact = any(source.link == Link.FACT and source.note not in self.staying_facts for source in own)
        return any(source.link == Link.UNKNOWN and (not source.note or has_lost_fact) for source in own)

    def _question_of(self, message: Message, own: Sequence[Source], kept: Mapping[int, Message]) -> str:
        if message.role != "assistant" or own:
            return next((kept[s.seq].text for s in own if s.link == Link.QUESTION and s.seq in kept), "")
        before = messages.by_seq(self.session, self.user.id, [message.parent_seq]).values()
        return next((m.text for m in before if m.role == "user" and not self._is_lost(m.seq)), "")


def kept_of(reply: Message, forgotten: Sequence[Message], question: str, others: Collection[str]) -> str:
    """What stays of a reply whose writer saw these, which the archive no longer has."""
    traces = Traces([replace(message, seq=seq) for seq, message in enumerate(forgotten)], ())
    places = traces.by_witness(reply.text, question, traces.keys, others)
    return _loss(reply, places).kept if places else reply.text


def is_by_agent(message: Message) -> bool:
    return message.role in ("assistant", "summary", "tool", "profile") or bool(message.details.get("by_model"))


def _has_words_of_its_own(message: Message) -> bool:
    is_canned = message.role == "assistant" and message.details.get("stock") and "tool" not in message.details
    return not (is_canned or (message.role == "assistant" and message.details.get("tool") == "calculator"))


def _loss(message: Message, places: Sequence[Place]) -> Loss:
    """Only a reply in prose can do without some of its sentences."""
    text = kept = message.text
    for start, end in reversed(places):
        before, after = kept[:start], kept[end:].lstrip(" ")
        is_whole_line = not before.rpartition("\n")[2].strip() and after[:1] in ("", "\n")
        kept = before.rstrip(" \t") + after[1:] if is_whole_line else before + after
    kept = re.sub(r"\n{3,}", "\n\n", kept).strip()
    if message.role != "assistant" or "topics" in message.details or not any(map(str.isalpha, kept)):
        return Loss(message, text)
    return Loss(message, " … ".join(text[start:end] for start, end in places), kept)
