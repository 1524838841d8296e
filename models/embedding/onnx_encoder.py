"""A sentence encoder in ONNX, run on the CPU without PyTorch."""

import json
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

WEIGHTS = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
MOST_TOKENS = 256
_CONVERSION = 1  # raise it when bert_graph.py builds another graph
_FEW = 64  # texts; fewer are background work, which leaves the other cores to the turn
_MOST_THREADS = 8
_RECENT_QUERIES = 1_024
BATCH_TOKENS = 256  # larger batches are no faster on a CPU, and take more memory


class OnnxEncoder:
    """Mean-pooled vectors from a Hugging Face repository, or a folder, laid out as Xenova's are.

    With `convert`, the repository has a BERT model in safetensors instead, of which an ONNX file is made once.
    """

    def __init__(self, model: str, convert: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # So small a model gains little from threads within a batch, and much from batches side by side.
        options.intra_op_num_threads = 1
        weights = _converted(model) if convert else _file(model, WEIGHTS)
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [needed.name for needed in self._session.get_inputs()]
        self._tokenizer = _tokenizer(_file(model, TOKENIZER))
        # A question is stored right after it was searched for, and these models give both the same vector.
        self._recent_queries: dict[bytes, NDArray[np.float32]] = {}
        self._lock = threading.Lock()

    def embed_query(self, text: str) -> NDArray[np.float32]:
        vector: NDArray[np.float32] = self._run([ids := self._tokenizer.encode(text).ids])[0]
        with self._lock:
            self._recent_queries[_digest(ids)] = vector
            if len(self._recent_queries) > _RECENT_QUERIES:
                del self._recent_queries[next(iter(self._recent_queries))]
        return vector

    def embed_documents(self, texts: Sequence[str]) -> NDArray[np.float32]:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        with self._lock:
            known = [self._recent_queries.pop(_digest(ids), None) for ids in tokens]
        missing = [ids for ids, vector in zip(tokens, known, strict=True) if vector is None]
        made = iter(self._run_in_batches(missing) if missing else ())
        return np.array([next(made) if vector is None else vector for vector in known])

    def _run_in_batches(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        by_length: dict[int, list[int]] = {}
        for position, ids in enumerate(tokens):
            by_length.setdefault(len(ids), []).append(position)
        batches = [
            positions[start : start + size]
            for length, positions in by_length.items()  # texts of one length need no padding
            for size in [max(1, BATCH_TOKENS // length)]
            for start in range(0, len(positions), size)
        ]
        given = ([tokens[position] for position in batch] for batch in batches)
        with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
            vectors = np.concatenate([*(pool.map if len(tokens) > _FEW else map)(self._run, given)])
        return vectors[np.argsort(np.concatenate(batches))]

    def _run(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(tokens, dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: NDArray[np.float32] = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return np.asarray(states.mean(axis=1))


def _digest(ids: list[int]) -> bytes:
    return blake2b(np.array(ids).tobytes(), digest_size=16).digest()


def _tokenizer(path: str) -> Any:
    """For tokenizers 1 and for 0.x, which `transformers` still needs beside a user's own embedding model."""
    truncation = {"max_length": MOST_TOKENS, "strategy": "LongestFirst", "direction": "Right", "stride": 0}
    described = json.loads(Path(path).read_bytes()) | {"padding": None, "truncation": truncation}
    tokenizer = Tokenizer.from_str(json.dumps(described))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _converted(model: str) -> str | bytes:
    """The ONNX file's path in the Hugging Face assets cache, or its content if that cannot be written."""
    weights = Path(_file(model, "model.safetensors"))
    revision = blake2b(str(weights.resolve()).encode(), digest_size=8).hexdigest()
    path = Path(constants.HF_ASSETS_CACHE, "threadkeep", f"{Path(model).name}-{revision}-{_CONVERSION}.onnx")
    if path.is_file():
        return str(path)
    from threadkeep.models.embedding.bert_graph import build

    content = build(str(weights), _file(model, "config.json"))
    unfinished = path.with_suffix(f".{os.getpid()}.part")  # another process may be at it too
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    with suppress(OSError):
        unfinished.unlink(missing_ok=True)
    return content


def _file(model: str, name: str) -> str:
    if Path(model).is_dir():
        return str(Path(model, name))
    cached = try_to_load_from_cache(model, name)  # a cached model costs no request
    if isinstance(cached, str):
        return cached
    get_hf_file_metadata(hf_hub_url(model, name))  # offline, the download would retry for long
    return str(hf_hub_download(model, name))
