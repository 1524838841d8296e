"""Each system behind the same two calls, with the same embedder and otherwise its defaults."""

import os
import re
import sqlite3
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

from threadkeep import Memory
from threadkeep.language.words import stop_words
from threadkeep.models.embedding.onnx_encoder import OnnxEncoder
from threadkeep.settings import DEFAULT_EMBEDDER


class SharedEmbeddings(Embeddings):
    """The default model. Stored texts are embedded once for all systems; each embeds its own queries."""

    model_name = DEFAULT_EMBEDDER

    def __init__(self) -> None:
        self.encoder = OnnxEncoder(DEFAULT_EMBEDDER)
        self.known: dict[str, np.ndarray] = {}

    def prepare(self, texts: list[str], cache: Path | None = None) -> np.ndarray:
        vectors = np.load(cache) if cache and cache.exists() else self.encoder.embed_documents(texts)
        if cache:
            np.save(cache, vectors)
        self.known.update(zip(texts, vectors, strict=True))
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return (self.known[text] if text in self.known else self.encoder.embed_query(text)).tolist()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]


class Ours:
    name = "Threadkeep"

    def __init__(self, folder: Path, embeddings: Embeddings, messages: list[dict]) -> None:
        self.memory = Memory(folder / "threadkeep.db", embeddings=embeddings)
        self.memory.add("u", messages)

    def search(self, query: str) -> list[str]:
        return [hit.id for hit in self.memory.search("u", query)]


class Fts5:
    name = "FTS5, stemmed, no stop words"

    def __init__(self, folder: Path, embeddings: Embeddings, messages: list[dict]) -> None:
        self.connection = sqlite3.connect(folder / "fts.db")
        self.connection.execute("CREATE VIRTUAL TABLE said USING fts5(id UNINDEXED, text, tokenize=porter)")
        self.connection.executemany("INSERT INTO said VALUES (:id, :text)", messages)
        self.connection.commit()

    def search(self, query: str) -> list[str]:
        wanted = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query.lower()) if word not in stop_words("en"))
        sql = "SELECT id FROM said WHERE said MATCH ? ORDER BY rank LIMIT 10"
        return [found for (found,) in self.connection.execute(sql, [wanted])] if wanted else []


class LangGraphStore:
    name = "LangGraph InMemoryStore"

    def __init__(self, folder: Path, embeddings: Embeddings, messages: list[dict]) -> None:
        self.store = InMemoryStore(index={"embed": embeddings, "dims": 384, "fields": ["text"]})
        for message in messages:  # one at a time, as a batch fails on a text that comes twice
            self.store.batch([PutOp(("u",), message["id"], {"text": message["text"]})])

    def search(self, query: str) -> list[str]:
        return [item.key for item in self.store.search(("u",), query=query, limit=10)]


class Mem0:
    name = "mem0, local Qdrant, infer=False"

    def __init__(self, folder: Path, embeddings: Embeddings, messages: list[dict]) -> None:
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
        import mem0

        self.memory = mem0.Memory.from_config(
            {
                "embedder": {"provider": "langchain", "config": {"model": embeddings}},
                "vector_store": {"provider": "qdrant", "config": {"path": ":memory:", "embedding_model_dims": 384}},
                "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1"}},
                "history_db_path": ":memory:",
            }
        )
        for message in messages:
            self.memory.add(message["text"], user_id="u", metadata={"source": message["id"]}, infer=False)

    def search(self, query: str) -> list[str]:
        found = self.memory.search(query, filters={"user_id": "u"}, top_k=10)["results"]
        return [result["metadata"]["source"] for result in found]


SYSTEMS = Ours, Fts5, LangGraphStore, Mem0
