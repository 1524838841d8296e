"""Which of the agent's replies, calls and summaries came from a message, and so must go when it goes.

A reply goes if it answers or quotes the message, or if its record shows that its writer saw the message and it
repeats some of it. One that merely shares a word stays; a later one goes only if it cannot be chance.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from threadkeep.memory.forgetting.traces import Traces
from threadkeep.records import Message

_UNRECORDED_REACH = 20  # messages; how far back a reply with no record is taken to have seen its own thread


def is_by_agent(message: Message) -> bool:
    return message.role in ("assistant", "summary", "tool") or bool(message.details.get("by_model"))


def derived_from(
    everything: Sequence[Message], erased: Collection[str], is_lost_fact: Callable[[str], bool], traces: Traces
) -> list[Message]:
    """`everything` is the user's archive in order, with what was set aside."""
    by_id, gone, found = {message.id: message for message in everything}, set(erased), []
    losing = {message.thread for message in everything if message.id in gone}
    since_gone: dict[str, int] = {}  # in each thread that has lost a message, how far back that is
    turns_that_lose: set[str | None] = set()
    last: dict[str, Message] = {}  # each thread's last message of the user's
    lost_calls: dict[str, set[str]] = {}
    for message in everything:
        details = message.details
        if message.id not in gone and is_by_agent(message):
            question = by_id.get(details.get("answers", "")) or last.get(message.thread)
            goes = (
                not gone.isdisjoint([details.get("answers"), *details.get("quotes", ())])
                or details.get("summarizes") in losing
                or details.get("call_id") in lost_calls.get(message.thread, ())
            )
            if not goes and _has_words_of_its_own(message):
                distance, asked = since_gone.get(message.thread), question.text if question else ""
                if details.get("answers") in turns_that_lose or _saw(message, gone, is_lost_fact, distance):
                    goes = traces.repeated_by_witness(message.text, asked, list(_other_sources(message, by_id, gone)))
                elif since_gone:
                    is_paraphrase = details.get("by_model", False) and traces.shares_a_key(message.text)
                    goes = is_paraphrase or traces.repeated_by_stranger(message.text, asked)
            if goes:
                gone.add(message.id)
                found.append(message)
                losing.add(message.thread)
        if message.role == "user":
            last[message.thread] = message
        if "calls" in details:
            lost_calls[message.thread] = {call["id"] for call in details["calls"] if message.id in gone}
        if message.id in gone:
            since_gone[message.thread] = 0
            turns_that_lose.update(filter(None, [details.get("answers")]))
        elif message.thread in since_gone:
            since_gone[message.thread] += 1
    return found


def _has_words_of_its_own(message: Message) -> bool:
    is_canned = message.role == "assistant" and message.details.get("stock") and "tool" not in message.details
    return not (is_canned or (message.role == "assistant" and message.details.get("tool") == "calculator"))


def _saw(message: Message, gone: set[str], is_lost_fact: Callable[[str], bool], distance: int | None) -> bool:
    if (why := message.details.get("why")) is None:
        # A turn that was stored without a record may have been shown anything; any other reply saw its own thread.
        is_turn = "answers" in message.details and "call_id" not in message.details
        return is_turn or (distance is not None and distance <= _UNRECORDED_REACH and "call_id" not in message.details)
    in_window = distance is not None and distance < why.get("window", 0)
    quoted = [*why.get("recalled", ()), *why.get("conversation", ())]
    return in_window or not gone.isdisjoint(quoted) or any(map(is_lost_fact, why.get("facts", ())))


def _other_sources(message: Message, by_id: Mapping[str, Message], gone: set[str]) -> Iterator[str]:
    """What its writer saw of the user's words, documents and tools' results that stay."""
    why = message.details.get("why", {})
    for key in (*why.get("recalled", ()), *why.get("conversation", ())):
        if key not in gone and key in by_id and by_id[key].role not in ("assistant", "summary"):
            yield by_id[key].text
