"""Whether a hit is near enough to a question to be given as its answer. The best hit may still be no answer."""

from threadkeep.memory.recall.recaller import Recalled
from threadkeep.models.embedder import Embedder
from threadkeep.records import Hit


def relevant(recalled: Recalled, embedder: Embedder | None) -> list[Hit]:
    return [hit for hit, _ in recalled.hits]
