"""Format 1 named a corrected fact by a digest of its value and first source. Such corrections are rewritten."""

from hashlib import blake2b

from threadkeep.language.facts.relations import BY_ID
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.storage import messages, statements, users
from threadkeep.storage.database import Session
from threadkeep.storage.statements import Sourced

_OLD_ID_CHARS = 10


def is_old(replaces: str) -> bool:
    return replaces.startswith(BY_ID) and len(replaces) == len(BY_ID) + _OLD_ID_CHARS


def rewrite(session: Session, user_id: int) -> None:
    """One whose fact is not here stays as it is, as an import may still bring that."""
    if not any(map(is_old, statements.all_replaces(session, user_id))):
        return
    stated = statements.in_order(session, user_id)
    known, by_old_id = Knowledge(stated), {_old_id(sourced): sourced for sourced in stated}
    for correction in (sourced for sourced in stated if is_old(sourced.statement.replaces)):
        if wrong := by_old_id.get(correction.statement.replaces.removeprefix(BY_ID)):
            ends = " ".join(known.ids_of_same_fact(wrong))
            [message] = messages.by_seq(session, user_id, [correction.seq]).values()
            messages.set_details(session, user_id, message.seq, message.details | {"ends": ends})
            statements.set_replaces(session, correction.row, BY_ID + ends)
            users.note_new_facts(session, user_id)


def _old_id(sourced: Sourced) -> str:
    said = sourced.statement
    identity = "\0".join((said.subject, said.relation, said.value, sourced.source))
    return blake2b(identity.encode(), digest_size=_OLD_ID_CHARS // 2).hexdigest()
