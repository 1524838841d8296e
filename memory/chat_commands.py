"""Requests in the chat that work on the memory itself: summarise this, and forget that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from threadkeep.details import Details, Usage
from threadkeep.language.catalog import say
from threadkeep.language.facts.relations import describe
from threadkeep.language.requests.commands import ForgetRequest, SummaryRequest, is_no, is_yes
from threadkeep.language.requests.questions import only_asks
from threadkeep.language.requests.subjects import suffixes_named
from threadkeep.language.summaries import best_excerpt, sentences
from threadkeep.language.words import content_words, words
from threadkeep.memory import summaries
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import documents
from threadkeep.memory.context.gathering import Need
from threadkeep.memory.facts import preferences
from threadkeep.memory.forgetting.naming import Named, named_by
from threadkeep.memory.offline import answers
from threadkeep.memory.offline.answers import Reply, quoting
from threadkeep.memory.search.filters import Filters
from threadkeep.memory.search.relevance import relevant
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Fact, Link, Message
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat

_LOOK_BACK = 20
_RESULT_REACH = 100
_QUOTED_CHARS = 200
_LISTED_CHARS = 80
_LONG_TEXT = 3  # sentences


@dataclass(frozen=True)
class Asking:
    memory: Memory
    user: str
    thread: str
    question: str  # its ID
    language: str
    shared: Sequence[str] = ()

    def answer(self, phrase: str, details: Details | None = None, **values: object) -> Reply:
        return Reply(say(self.language, phrase, **values), details or {}, to_command=True)

    def end_of_thread(self, user: User, count: int = _LOOK_BACK) -> list[Message]:
        end = self.memory._archive.history(user, self.thread, count + 1)
        return [m for m in end if m.id != self.question and m.role in ("user", "assistant")][-count:]


def last_result(asking: Asking, window: Iterable[str]) -> str | None:
    """The calculator's last value, unrounded. The window goes first, as a copied thread's past is in another."""
    archive = asking.memory._archive
    if (user := archive.user(asking.user)) is None:
        return None
    in_window = sorted(archive.by_id(user, window).values(), key=lambda message: message.seq)
    return _last_value(in_window) or _last_value(archive.history(user, asking.thread, _RESULT_REACH))


def _last_value(said: Sequence[Message]) -> str | None:
    return next((str(message.details["value"]) for message in reversed(said) if "value" in message.details), None)


def is_by_model(memory: Memory, name: str, reply: str) -> bool:
    """Whether the reply with that ID is in a model's own words, ours or another program's."""
    user = memory._archive.user(name)
    return all(map(_is_in_models_words, memory._archive.by_id(user, [reply]).values() if user else ()))


def _is_in_models_words(reply: Message) -> bool:
    return not (reply.details.get("stock") or "tool" in reply.details)


def answer_offline(asking: Asking, text: str, earlier: Sequence[str]) -> Reply:
    memory, need = asking.memory, Need(text, 0, asking.thread, (), earlier, asking.shared)
    return answers.without_model(memory._archive, memory._recaller, asking.user, need, asking.language)


def summarize(asking: Asking, request: SummaryRequest, chat: "Chat | None") -> Reply | None:
    """None if a model is set and the request is one for it: it names no whole thread or document of ours."""
    archive = asking.memory._archive
    user = archive.user(asking.user)
    said, whole = (
        _to_summarize(asking, user, request, chat is None) if user and request.target != "text" else ([], False)
    )
    text = request.argument if request.target == "text" else summaries.text_of(said) if whole else _joined(said)
    if chat is not None and not whole and estimate_tokens(text) <= summaries.PIECE_TOKENS:
        return None
    if user is None or not text.strip():
        return asking.answer("nothing_to_summarize")
    length = request.length or preferences.preferred_length(archive.knowledge(user))
    usage = Usage()
    summary = summaries.summarize(text, length, chat, usage, one_call=True)
    details = Details(key_points=list(summary.key_points), topics=list(summary.topics))
    if whole:
        summaries.keep(archive, user, said, summary)
    wording, sources = summaries.worded(summary, asking.language), quoting(said)
    return Reply(wording, details, whole or summary.extractive, to_command=True, sources=sources, usage=usage)


def _joined(said: list[Message]) -> str:
    return "\n\n".join(message.text for message in said)


def _to_summarize(asking: Asking, user: User, request: SummaryRequest, may_guess: bool) -> tuple[list[Message], bool]:
    """The messages that the request means, and whether they are a whole thread or document."""
    archive = asking.memory._archive
    thread: str | None = asking.thread
    if request.target == "document":
        thread = documents.find(archive, user, request.argument)
        if thread is None and suffixes_named(request.argument) and len(words(request.argument)) == 1:  # "Word"
            thread = next(reversed(_documents_called(asking, user, request.argument)), None)
        if thread is None and (may_guess or request.called):
            thread = _document_about(asking, user, request.argument)
    elif request.target == "last":
        end = asking.end_of_thread(user, 2)
        quoted = archive.sources_of(user, end[-1], Link.QUOTE) if end else []
        texts = [m for m in end if not m.details.get("stock") and len(sentences(m.text)) >= _LONG_TEXT]
        cited = [message.thread for message in quoted if message.role == "document"]
        if of_kind := _documents_called(asking, user, request.called):
            thread = next((each for each in cited if each in of_kind), of_kind[-1])
        elif suffixes_named(request.called):
            thread = None
        elif cited:
            thread = cited[0]
        elif texts:
            return [max(texts, key=lambda message: len(message.text))], False
        elif not end:
            thread = next(reversed(documents.listed(archive, user)), None)
        elif not may_guess:
            thread = None
    said = archive.history(user, thread) if thread else []
    return said, bool(said)


def _documents_called(asking: Asking, user: User, called: str) -> list[str]:
    """Those of the format that the request names, or else with its word in their name: "the PDF", "the report"."""
    wanted = set(content_words(called, asking.language))
    listed = documents.listed(asking.memory._archive, user).items()
    if suffixes := suffixes_named(called):
        return [thread for thread, source in listed if source.lower().endswith(suffixes)]
    return [thread for thread, source in listed if not wanted.isdisjoint(words(PureWindowsPath(source).name))]


def _document_about(asking: Asking, user: User, topic: str) -> str | None:
    if not topic.strip():
        return next(reversed(documents.listed(asking.memory._archive, user)), None)
    recaller = asking.memory._recaller
    found = relevant(recaller.find(user, topic, 5, Filters(speaker="document")), recaller.embedder)
    return found[0].thread if found else None


def propose_forgetting(asking: Asking, request: ForgetRequest, has_model: bool) -> Reply | None:
    """Say what would go. The reply records it, so that the answer may come after a restart.

    None leaves it to the model: after "plan a trip with a car", "forget the car" changes the plan.
    """
    if request.everything:  # too much to hang on one "yes"
        return asking.answer("how_to_forget_everything")
    user = asking.memory._archive.user(asking.user)
    if request.thread:
        return _propose_forgetting_thread(asking, user)
    found = Named() if user is None else _meant(asking, user, request)
    may_mean_else = has_model and not (request.is_of_memory or found.is_told)
    if may_mean_else and (found.messages or _follows_model(asking, user)):
        return None
    meant, facts = found.messages, found.facts
    ids = [message.id for message in meant]
    if not (planned := asking.memory.forget(asking.user, ids=ids, facts=facts, dry_run=True)).facts and not meant:
        return asking.answer("nothing_to_forget")
    language, listed = asking.language, [*planned.messages, *planned.replies]
    named = [best_excerpt(message.text, request.about or "", _QUOTED_CHARS) for message in meant]
    along = [
        f"“{' '.join(best_excerpt(m.text, ' '.join(named), _LISTED_CHARS).split())}”" for m in listed if m.id not in ids
    ]
    along += [*(_worded(fact, language) for fact in planned.facts), *(entry.text for entry in planned.profile)]
    lines = [say(language, "confirm_forget", text=" / ".join(named) or along[-1])]
    if along:
        lines.append(say(language, "and_with_it", text="".join(f"\n- {line}" for line in along)).replace(" \n", "\n"))
    if planned.restored:
        lines.append(say(language, "holds_again", facts=" ".join(_worded(fact, language) for fact in planned.restored)))
    # "Forget what I said about Rui" itself holds a word of what is to go.
    restoring = [*(source for fact in planned.restored for source in fact.sources), *(e.id for e in planned.profile)]
    quoted = [*listed, *(asking.memory._archive.by_id(user, restoring).values() if user else ())]
    details = Details(forgets=[*(message.id for message in planned.messages), *facts, asking.question])
    return Reply("\n\n".join(lines), details, to_command=True, sources=quoting(quoted))


def _propose_forgetting_thread(asking: Asking, user: User | None) -> Reply:
    said = asking.memory._archive.history(user, asking.thread) if user else []
    if not (ids := [message.id for message in said if message.id != asking.question]):
        return asking.answer("nothing_to_forget")
    return asking.answer("confirm_forget_thread", Details(forgets=[*ids, asking.question]), count=len(ids))


def _worded(fact: Fact, language: str) -> str:
    return describe(fact.subject, fact.relation, fact.value, language, fact.kin)


def _follows_model(asking: Asking, user: User | None) -> bool:
    last = asking.end_of_thread(user, 1) if user else []
    return any(reply.role == "assistant" and _is_in_models_words(reply) for reply in last)


def _meant(asking: Asking, user: User, request: ForgetRequest) -> Named:
    if not request.about:
        return Named(_that(asking, user), is_told=True)
    return named_by(asking.memory._archive, asking.memory._recaller, user, request.about)


def _that(asking: Asking, user: User) -> list[Message]:
    """The user's last message or, if that was a question that we answered by quoting, what we quoted."""
    end = asking.end_of_thread(user)
    for message, following in reversed(list(pairwise([*end, None]))):
        reply = following if following and following.role == "assistant" else None
        if message and message.role == "user" and not (message.details.get("command") and _about_forgetting(reply)):
            is_question = reply is not None and only_asks(message.text)
            return [
                *(asking.memory._archive.sources_of(user, reply, Link.QUOTE) if reply and is_question else ()),
                message,
            ]
    return []


def _about_forgetting(reply: Message | None) -> bool:
    return reply is not None and not ({"tool", "topics"} & reply.details.keys())


def confirm_forgetting(asking: Asking, text: str) -> Reply | None:
    """None unless the message is a yes or a no, right after we asked."""
    agrees = is_yes(text)
    if not (agrees or is_no(text)) or (user := asking.memory._archive.user(asking.user)) is None:
        return None
    ids = [message_id for last in asking.end_of_thread(user, 1) for message_id in last.details.get("forgets", ())]
    if ids and agrees:
        asking.memory.forget(asking.user, ids=ids, facts=ids)
    return asking.answer("forgotten" if agrees else "not_forgotten") if ids else None
