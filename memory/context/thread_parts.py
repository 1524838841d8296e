"""What a context takes from a thread by its place there, whatever the question's words."""

from collections.abc import Collection, Sequence

from threadkeep.language.requests.scope import scope_of
from threadkeep.language.requests.wishes import sets_constraint
from threadkeep.memory.facts.archive import Archive
from threadkeep.records import Message
from threadkeep.storage import messages, threads
from threadkeep.storage.users import User

_OPENING, _END = 6, 60  # requests that are looked at
_LAST_EXCHANGE = 12  # messages, as calls to tools may stand between its two
_RECENT = 3


def outline(archive: Archive, user: User, thread: str, in_view: Collection[str] = ()) -> list[Message]:
    """The messages that carry a thread's task, the most needed first.

    They are the opening request, the end if the model lacks it, the conditions that were set, then the other requests.
    """
    with archive.database.read() as session:
        found = threads.find(session, user.id, thread)
        if found is None:
            return []
        asked = messages.requests(session, found.id, _END)
        if len(asked) == _END:
            asked[:0] = messages.requests(session, found.id, _OPENING, first=True)
        end = [] if in_view else messages.dialogue(session, found.id, _LAST_EXCHANGE)
    unseen = [message for message in asked if message.id not in in_view]
    conditions = [message for message in reversed(unseen) if sets_constraint(message.text)]
    last_two = [message for message in reversed(end) if _is_dialogue(message)][:2]
    ordered = [*asked[:1], *last_two, *conditions, *unseen[: -_RECENT - 1 : -1], *_spread(unseen)]
    return list({message.id: message for message in ordered if message.id not in in_view}.values())


def with_results(archive: Archive, user: User, said: Sequence[Message]) -> list[Message]:
    """Each call to a tool after its results. Alone, a call that was never approved would read as done."""
    joined = (found for message in said for found in (*_results(archive, user, message), message))
    return list({(message.owner, message.id): message for message in joined}.values())


def _results(archive: Archive, user: User, call: Message) -> list[Message]:
    if call.owner or not (ids := {one["id"] for one in call.details.get("calls", ())}):
        return []
    with archive.database.read() as session:
        found = threads.find(session, user.id, call.thread)
        following = messages.following(session, found.id, call, len(ids)) if found else []
    return [message for message in following if message.details.get("call_id") in ids]


def last_thread(archive: Archive, user: User, but: str | None) -> str | None:
    """The latest conversation, other than `but`, that was more than a question about an earlier one."""
    with archive.database.read() as session:
        others = [thread for thread in threads.conversations(session, user.id) if thread.id != but]
    return next((thread.id for thread in others if thread.messages > 2 or not _looks_back(thread.title)), None)


def last_requests(archive: Archive, user: User, but: str) -> list[Message]:
    """How the latest other conversation ended and began, which is enough to take it up or to search for it."""
    with archive.database.read() as session:
        asked = messages.last_conversation(session, user.id, but, _END)
    asked = [message for message in asked if not _looks_back(message.text)]
    return asked[-1:] + asked[:-1][:1]


def _looks_back(text: str) -> bool:
    scope = scope_of(text)
    return scope.last_thread or scope.small_talk


def _is_dialogue(message: Message) -> bool:
    return message.role in ("user", "assistant") and not message.details.get("stock")


def _spread(said: Sequence[Message]) -> list[Message]:
    """In an order of which any beginning covers the whole stretch: every eighth, then every fourth, and so on."""
    return [said[place] for place in sorted(range(len(said)), key=lambda place: -(place & -place))]
