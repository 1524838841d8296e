"""The proxy's adapter to the turn: gives a chat request its memory, and stores what came of it."""

import json
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, replace
from datetime import date

from starlette.datastructures import Headers

from threadkeep import limits
from threadkeep.apps.api import front_ends, wire
from threadkeep.apps.api.access import Caller
from threadkeep.apps.api.replies import Reply
from threadkeep.apps.web.served import checked_conversation
from threadkeep.details import Details
from threadkeep.language.catalog import say
from threadkeep.language.detect import detect_language
from threadkeep.memory.api import Memory, after_turn, turns_of
from threadkeep.memory.archive.inputs import new_id, now
from threadkeep.memory.context.gathering import Need
from threadkeep.memory.context.instructions import memory_rules, recalled_part
from threadkeep.memory.turn.proxied import Conversation, Opened, close_turn, open_turn
from threadkeep.memory.turn.records import Prompt
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Message

_RUNNING_LOOPS = 1_000
_EARLIER_QUESTIONS = 20
_RULES_TOKENS = estimate_tokens(memory_rules("Wednesday, 2000-01-01", "-") + recalled_part("-"))


@dataclass(frozen=True)
class Prepared:
    body: bytes  # for the model's server
    opened: Opened | None = None  # None if nothing is to be stored
    prompt: Prompt = Prompt()  # noqa: RUF009
    question: str = ""
    begun_reply: str = ""
    began: float = 0


class Remembering:
    def __init__(self, memory: Memory, prompt_tokens: int) -> None:
        self._memory, self._turns, self._tokens = memory, turns_of(memory), max(0, prompt_tokens - _RULES_TOKENS)
        # A tool loop keeps its prompt, for the server's cache of it and for thinking that is signed with it.
        self._loops: OrderedDict[tuple[int, str, int | None], Prompt] = OrderedDict()
        self._lock = threading.Lock()

    def prepare(self, body: bytes, headers: Headers, caller: Caller, default_model: str) -> Prepared:
        began, request = time.monotonic(), wire.checked_request(body)
        listed, named = request["messages"], front_ends.named_user(headers, request.get("user"))
        request.setdefault("model", default_model)
        is_chore = front_ends.is_chore(headers, [wire.words_in(message) for message in listed[:3]])
        user = "" if is_chore and named is None else caller.acting_for(named)
        if is_chore or (read := wire.conversation_in(listed)) is None:
            return Prepared(json.dumps(request).encode())
        (sent, begun_reply), thread, opened = read, front_ends.named_thread(headers), None
        if front_ends.may_be_stored(headers, request.get("store")):
            opened = open_turn(self._turns, user, thread and checked_conversation(thread), sent)
        prompt = self._prompt(user, opened, sent)
        rules = memory_rules(f"{date.today():%A, %Y-%m-%d}", prompt.profile)
        request["messages"] = wire.with_memory(listed, rules, prompt.recalled and recalled_part(prompt.recalled))
        return Prepared(json.dumps(request).encode(), opened, prompt, sent.question.text, begun_reply, began)

    def store(self, prepared: Prepared, reply: Reply | None) -> str | None:
        """With no reply, what the user said. Returns the text that stands in for a reply that must not be kept."""
        if (opened := prepared.opened) is None:
            return None
        record = _record(prepared, reply) if reply else None
        stand_in = record and replace(
            record,
            id=new_id(),
            role="assistant",
            text=say(detect_language(prepared.question) or "en", "forgotten"),
            details={"stock": True},
            sources=(),
        )
        is_stored, is_refused = close_turn(self._turns, opened, record, stand_in)
        if is_stored:
            after_turn(self._memory, opened.turn.user, None)
        if record and record.role == "tool" and not is_refused:
            with self._lock:
                self._loops[_loop_of(opened)] = prepared.prompt
                while len(self._loops) > _RUNNING_LOOPS:
                    self._loops.popitem(last=False)
        return stand_in.text if stand_in and is_refused else None

    def _prompt(self, user: str, opened: Opened | None, sent: Conversation) -> Prompt:
        text = _shortened(sent.question.text)
        if opened is None:
            return Prompt(recalled=self._memory.context(user, text, tokens=self._tokens).text)
        if sent.steps and (kept := self._loops.get(_loop_of(opened))):
            return kept
        earlier = [_shortened(message.text) for message in sent.history if message.role == "user"][-_EARLIER_QUESTIONS:]
        need = Need(text, self._tokens, opened.turn.thread, {message.id for message in opened.in_view}, earlier)
        return self._turns.context(opened.turn, need, with_conversation=False)


def _loop_of(opened: Opened) -> tuple[int, str, int | None]:
    return opened.turn.user_id, opened.turn.question, opened.turn.erasures


def _shortened(text: str) -> str:
    half = limits.QUERY_CHARS // 2
    return text if len(text) <= limits.QUERY_CHARS else text[:half] + text[-half:]


def _record(prepared: Prepared, reply: Reply) -> Message | None:
    said = {"role": "assistant", "content": prepared.begun_reply + reply.words, "tool_calls": reply.calls}
    if (record := wire.record_of(said, now())) is None:
        return None
    details = Details(usage=reply.usage | {"ms": round((time.monotonic() - prepared.began) * 1e3)})
    if reply.finish_reason == "length":
        details["cut_short"] = True
    return replace(record, details=record.details | details, sources=tuple(prepared.prompt.sources))
