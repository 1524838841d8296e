"""What the command line does with a memory, beyond its public methods."""

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.settings import load_settings


def back_up(memory: Memory, target: str) -> None:
    memory._archive.database.backup(target)


def extract_now(memory: Memory, user: str) -> None:
    from threadkeep.models.chat.model import open_chat

    if (chat := open_chat(None, load_settings())) is None:
        raise InputError("--extract needs a model. Set GROQ_API_KEY or THREADKEEP_MODEL.")
    memory._extractor.extract_batch(user, chat)
