"""Requests in the chat that work on the memory itself: summarise this, and forget that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from threadkeep.details import Details
from threadkeep.language.catalog import say
from threadkeep.language.requests.commands import ForgetRequest, SummaryRequest, is_no, is_yes
from threadkeep.language.requests.questions import find_fact_question, only_asks
from threadkeep.language.summaries import best_excerpt, sentences
from threadkeep.memory import documents, summaries
from threadkeep.memory.api import Memory
from threadkeep.memory.facts import preferences
from threadkeep.memory.offline import answers
from threadkeep.memory.offline.answers import Reply
from threadkeep.memory.recall.filters import Filters
from threadkeep.memory.recall.relevance import relevant
from threadkeep.memory.turn import turns
from threadkeep.records import Message
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat

_LOOK_BACK = 20
_QUOTED_CHARS = 200
_MOST_PROPOSED = 5
_LONG_TEXT = 3  # sentences


@dataclass(frozen=True)
class Asking:
    memory: Memory
    user: str
    thread: str
    question: str  # its ID
    language: str

    def answer(self, phrase: str, details: Details | None = None, **values: object) -> Reply:
        return Reply(say(self.language, phrase, **values), details or {}, to_command=True)

    def end_of_thread(self, user: User, count: int = _LOOK_BACK) -> list[Message]:
        end = turns.end_of(self.memory._archive, user, self.thread, count)
        return [message for message in end if message.id != self.question]


def summarize(asking: Asking, request: SummaryRequest, chat: "Chat | None") -> Reply:
    archive = asking.memory._archive
    user = archive.user(asking.user)
    said, whole = _to_summarize(asking, user, request) if user and request.target != "text" else ([], False)
    text = request.argument if request.target == "text" else summaries.text_of(said) if whole else _joined(said)
    if user is None or not text.strip():
        return asking.answer("nothing_to_summarize")
    length = request.length or preferences.preferred_length(archive.knowledge(user))
    summary = summaries.summarize(text, length, chat, one_call=True)
    details = Details(key_points=list(summary.key_points), topics=list(summary.topics))
    if whole:
        summaries.keep(archive, user, said[-1], summary)
        details["summarizes"] = said[-1].thread
    else:
        details["quotes"] = [message.id for message in said]
    return Reply(
        summaries.worded(summary, asking.language), details, stock=whole or summary.extractive, to_command=True
    )


def _joined(said: list[Message]) -> str:
    return "\n\n".join(message.text for message in said)


def _to_summarize(asking: Asking, user: User, request: SummaryRequest) -> tuple[list[Message], bool]:
    """The messages that the request means, and whether they are a whole thread or document."""
    archive = asking.memory._archive
    thread: str | None = asking.thread
    if request.target == "document":
        thread = documents.find(archive, user, request.argument) or _document_about(asking, user, request.argument)
    elif request.target == "last":
        end = asking.end_of_thread(user, 2)
        quoted = archive.by_id(user, end[-1].details.get("quotes", ()) if end else ()).values()
        texts = [m for m in end if not m.details.get("stock") and len(sentences(m.text)) >= _LONG_TEXT]
        if passage := next((message for message in quoted if message.role == "document"), None):
            thread = passage.thread
        elif texts:
            return [max(texts, key=lambda message: len(message.text))], False
        elif not end:
            thread = next(reversed(documents.listed(archive, user)), None)
    said = archive.history(user, thread) if thread else []
    return said, bool(said)


def _document_about(asking: Asking, user: User, topic: str) -> str | None:
    if not topic.strip():
        return next(reversed(documents.listed(asking.memory._archive, user)), None)
    recaller = asking.memory._recaller
    found = relevant(recaller.find(user, topic, 5, Filters(speaker="document")), recaller.embedder)
    return found[0].thread if found else None


def propose_forgetting(asking: Asking, request: ForgetRequest) -> Reply:
    """Say what would go. The reply records it, so that the answer may come after a restart."""
    if request.everything:  # too much to hang on one "yes"
        return asking.answer("how_to_forget_everything")
    user = asking.memory._archive.user(asking.user)
    meant = [] if user is None else _said_about(asking, user, request.about) if request.about else _that(asking, user)
    if not meant:
        return asking.answer("nothing_to_forget")
    ids = [message.id for message in meant]
    text = " / ".join(best_excerpt(message.text, request.about or "", _QUOTED_CHARS) for message in meant)
    # "Forget what I said about Rui" itself holds a word of what is to go.
    details: Details = {"forgets": [*ids, asking.question], "quotes": ids}
    return asking.answer("confirm_forget", details, text=text)


def _that(asking: Asking, user: User) -> list[Message]:
    """The user's last message or, if that was a question that we answered by quoting, what we quoted."""
    end = asking.end_of_thread(user)
    replies = {message.details.get("answers"): message for message in end}
    for message in reversed(end):
        if message.role == "user" and not (
            message.details.get("command") and _about_forgetting(replies.get(message.id))
        ):
            quotes = replies[message.id].details.get("quotes", ()) if message.id in replies else ()
            quoted = asking.memory._archive.by_id(user, quotes).values() if only_asks(message.text) else ()
            return [*quoted, message]
    return []


def _about_forgetting(reply: Message | None) -> bool:
    return reply is not None and not ({"tool", "topics"} & reply.details.keys())


def _said_about(asking: Asking, user: User, topic: str) -> list[Message]:
    archive, recaller = asking.memory._archive, asking.memory._recaller
    known = archive.knowledge(user)
    asked = find_fact_question(topic)
    facts = answers.facts_asked_for(known, asked) if asked and asked.relation else known.about(topic, history=True)
    stating = archive.by_id(user, (source for fact in facts for source in fact.sources))
    found = relevant(recaller.find(user, topic, _LOOK_BACK), recaller.embedder)
    mentioning = {hit.id: hit for hit in found if hit.role == "user"}
    return list((stating | mentioning).values())[:_MOST_PROPOSED]


def confirm_forgetting(asking: Asking, text: str) -> Reply | None:
    """None unless the message is a yes or a no, right after we asked."""
    agrees = is_yes(text)
    if not (agrees or is_no(text)) or (user := asking.memory._archive.user(asking.user)) is None:
        return None
    ids = [message_id for last in asking.end_of_thread(user, 1) for message_id in last.details.get("forgets", ())]
    if ids and agrees:
        asking.memory.forget(asking.user, ids=ids)
    return asking.answer("forgotten" if agrees else "not_forgotten") if ids else None
