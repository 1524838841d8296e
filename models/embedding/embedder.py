"""Texts as vectors: our small local model, or any LangChain `Embeddings`."""

import logging
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from threadkeep.errors import InputError, ModelError
from threadkeep.settings import DEFAULT_EMBEDDER

log = logging.getLogger("threadkeep")

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LOOSENESS = {MULTILINGUAL.rpartition("/")[2]: 0.05}
_MOST_CHARS = 4_000  # small encoders read only a text's beginning anyway
_PROBE = "A sentence that tells one embedding model from another."
_SAME_MODEL = 0.99


class Embeddings(Protocol):
    def embed_documents(self, texts: list[str]) -> Any: ...

    def embed_query(self, text: str) -> Any: ...


class Embedder:
    """Gives unit vectors scaled to one byte a component. Loads its model when that is first needed."""

    def __init__(self, name: str, model: Embeddings | None = None) -> None:
        self.name = name
        self.problem: str | None = None
        self._model = model
        self._probe: bytes | None = None
        self._loading = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._probe is not None

    def available(self) -> bool:
        """Whether vectors can be made. If not, that is said once, and search goes by words."""
        with self._loading:
            if self._probe is None and self.problem is None:
                try:
                    self._model = self._model or _load(self.name)
                    self._probe = self.documents([_PROBE]).tobytes()
                except Exception as error:  # the hub, the runtime and a user's model share no base class
                    self.problem = f"The embedding model {self.name} cannot be had ({type(error).__name__})."
                    log.warning("%s Searching by words only; vectors are filled in once it can.", self.problem)
        return self.loaded

    @property
    def probe(self) -> bytes:
        """Its vector of a fixed sentence. Two models of one name, or one model's revisions, differ in it."""
        assert self._probe is not None
        return self._probe

    def made(self, name: str | None, probe: bytes | None) -> bool:
        if name != self.name or probe is None or len(probe) != len(self.probe):
            return False
        if probe == self.probe:
            return True
        ours, theirs = (np.frombuffer(vector, np.int8).astype(float) for vector in (self.probe, probe))
        return bool(ours @ theirs >= _SAME_MODEL * np.linalg.norm(ours) * np.linalg.norm(theirs))

    def reads(self, language: str | None) -> bool:
        """The default model knows English alone, and its nearest sentence in another language is noise."""
        return self.name != DEFAULT_EMBEDDER or language in (None, "en")

    @property
    def looseness(self) -> float:
        """How much nearer than the default model it puts texts that are merely of one kind, as two numbers are."""
        return _LOOSENESS.get(self.name.rpartition("/")[2], 0.0)

    def documents(self, texts: Sequence[str]) -> NDArray[np.int8]:
        return self._vectors("embed_documents", [text[:_MOST_CHARS] for text in texts], len(texts))

    def query(self, text: str) -> NDArray[np.int8]:
        return self._vectors("embed_query", text[:_MOST_CHARS], 1)[0]  # type: ignore[no-any-return]

    def _vectors(self, method: str, given: str | list[str], count: int) -> NDArray[np.int8]:
        try:
            vectors = np.asarray(getattr(self._model, method)(given), dtype=np.float32).reshape(count, -1)
        except Exception as error:
            raise ModelError(f"The embedding model {self.name} failed ({type(error).__name__}).") from error
        return quantized(vectors)


def quantized(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    units = np.nan_to_num(vectors / np.maximum(norms, 1e-12))
    return np.asarray(np.rint(units * unit_length(vectors.shape[1])).clip(-127, 127), dtype=np.int8)


def unit_length(dimensions: int) -> float:
    """The length of a stored vector: it leaves room for a component six times the usual size."""
    return float(max(127.0, 127 / 6 * dimensions**0.5))


def open_embedder(embeddings: Embeddings | str) -> Embedder | None:
    if isinstance(embeddings, str):
        name = MULTILINGUAL if embeddings.lower() == "multilingual" else embeddings
        return None if name.lower() == "none" else _named(name)
    if not hasattr(embeddings, "embed_documents"):
        raise InputError(
            'embeddings must be a LangChain Embeddings, the name of an ONNX model, "multilingual" or "none".'
        )
    labels = (getattr(embeddings, attribute, None) for attribute in ("model_name", "model", "model_id"))
    return Embedder(next((label for label in labels if isinstance(label, str)), type(embeddings).__name__), embeddings)


@cache
def _named(name: str) -> Embedder:
    return Embedder(name)


def _load(name: str) -> Embeddings:
    from threadkeep.models.embedding.onnx_encoder import OnnxEncoder

    return OnnxEncoder(name, convert=name == MULTILINGUAL)
