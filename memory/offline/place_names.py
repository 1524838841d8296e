"""Whether a name that the list of places lacks is more like a village's than a product's."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.catalog import places
from threadkeep.models.embedding.embedder import Embedder

_NO_PLACES = "software or technology", "a company or product"
_SAMPLE = 100  # places
_LEAD = 0.16  # in cosine; low, as an outdated home misleads more than a needless quotation


def sounds_like_a_place(name: str, embedder: Embedder) -> bool:
    return float(_mean_of_moves([name], embedder) @ _towards_places(embedder)) >= _LEAD


@lru_cache(maxsize=4)
def _towards_places(embedder: Embedder) -> NDArray[np.float64]:
    listed = sorted(name.replace("-", " ") for name in places() if name.isascii())
    return _mean_of_moves(listed[:: len(listed) // _SAMPLE], embedder) - _mean_of_moves([*_NO_PLACES], embedder)


def _mean_of_moves(names: list[str], embedder: Embedder) -> NDArray[np.float64]:
    mean = embedder.documents([f"We moved to {name}." for name in names]).mean(axis=0)
    return np.asarray(mean / max(float(np.linalg.norm(mean)), 1e-9))
