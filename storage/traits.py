"""The traits that format 2 added. They are here because its migration gives them to older messages too."""

import json

from threadkeep.details import Details
from threadkeep.language.contents import only_points
from threadkeep.language.detect import opening_language
from threadkeep.language.requests.questions import is_bare_question
from threadkeep.language.requests.wishes import instructions_in, states_preference, withdrawals_in
from threadkeep.storage.database import Session
from threadkeep.storage.messages import Trait

_PAGE = 2_000


def purpose_traits(role: str, text: str, details: Details) -> int:
    """What a message is for: to instruct, to state a preference, to ask, or to point at other passages."""
    if role == "document":
        return Trait.ONLY_POINTS.value * only_points(text, details.get("place"))
    if role != "user" or details.get("command"):
        return 0
    language = opening_language(text)
    if instructions_in(text, language) or withdrawals_in(text, language):
        return Trait.INSTRUCTS.value
    if is_bare_question(text):
        return Trait.ONLY_ASKS.value
    return Trait.PREFERS.value * states_preference(text, language)


def add_purpose_traits(session: Session) -> None:
    sql = """SELECT user_id, seq, role, text, details FROM messages
             WHERE (user_id, seq) > (?, ?) AND role IN ('user', 'document') ORDER BY user_id, seq LIMIT ?"""
    last = 0, 0
    while rows := session.run(sql, *last, _PAGE):
        found = [
            (traits, user_id, seq)
            for user_id, seq, role, text, details in rows
            if (traits := purpose_traits(role, text, json.loads(details or "{}")))
        ]
        session.run_many("UPDATE messages SET traits = traits | ? WHERE user_id = ? AND seq = ?", found)
        last = rows[-1][0], rows[-1][1]
