"""What the command line does with a memory, beyond its public methods."""

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.settings import load_settings


def back_up(memory: Memory, target: str) -> None:
    memory._archive.database.backup(target)


def catch_up_with_default_model(memory: Memory, user: str) -> None:
    from threadkeep.models.chat.model import open_chat

    if (chat := open_chat(None, load_settings())) is None:
        raise InputError("That needs a model. Set GROQ_API_KEY or THREADKEEP_MODEL.")
    memory._profiles.catch_up(user, chat)
