"""What the command line does with a memory, beyond its public methods."""

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.settings import load_settings


def back_up(memory: Memory, target: str) -> None:
    memory._archive.database.backup(target)


def catch_up_with(memory: Memory, user: str, model: str | None = None, most_calls: int | None = None) -> None:
    from threadkeep.models.chat.model import open_chat

    if (chat := open_chat(model, load_settings())) is None:
        raise InputError("Reading messages needs a model. Set GROQ_API_KEY or THREADKEEP_MODEL.")
    memory._profiles.catch_up(user, chat, most_calls)
