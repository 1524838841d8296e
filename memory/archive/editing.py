"""`Memory.update`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from threadkeep.errors import InputError
from threadkeep.memory.archive.tree import Tree
from threadkeep.storage import changes, messages, users


def update(tree: Tree, name: str, message_id: str, text: str | None, metadata: Mapping[str, Any] | None) -> None:
    with tree.database.write() as session:
        user = users.lock(tree.database, session, name)
        message = messages.by_id(session, user.id, [message_id]).get(message_id) if user else None
        if user is None or message is None or message.aside or message.role in ("setting", "profile"):
            raise InputError(f"This user has no message with the ID {message_id!r:.60}. Nothing was changed.")
        if text not in (None, message.text):
            if "calls" in message.details:
                raise InputError("That message is a model's call to a tool, whose text cannot be changed.")
            details = message.details | {"edited": True}
            details.pop("in_state", None)
            message = tree.edit(session, user, message, replace(message, text=str(text), details=details))
        if metadata is not None:
            messages.set_metadata(session, user.id, message.seq, metadata)
            changes.note(session, user.id, [message.seq])
