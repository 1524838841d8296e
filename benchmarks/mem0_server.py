"""For benchmarks/server.py: mem0 behind FastAPI and Uvicorn, on pgvector, with our embedder and its own defaults."""

import os
import sys
from tempfile import TemporaryDirectory

import psycopg
import uvicorn
from fastapi import FastAPI
from histories import read_histories
from peers import SharedEmbeddings
from server import FREQUENT_USERS, messages_of, texts_in


def main(data: str, url: str, port: int, folder: str) -> None:
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder}
    import mem0

    embeddings, app = SharedEmbeddings(), FastAPI()
    memory = mem0.Memory.from_config(
        {
            "embedder": {"provider": "langchain", "config": {"model": embeddings}},
            "vector_store": {"provider": "pgvector", "config": {"connection_string": url, "embedding_model_dims": 384}},
            "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1"}},
            "history_db_path": ":memory:",
        }
    )
    if not memory.get_all(filters={"user_id": f"user-{FREQUENT_USERS - 1}"})["results"]:
        embeddings.prepare(texts := texts_in(read_histories(data)))
        for number in range(FREQUENT_USERS):
            said = [{"role": each["role"], "content": each["text"]} for each in messages_of(number, texts)]
            memory.add(said, user_id=f"user-{number}", infer=False)
        embeddings.known.clear()  # from here on it embeds each text, as we do
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE mem0")

    @app.post("/v1/users/{user}/search")
    def search(user: str, body: dict) -> dict:
        return memory.search(body["query"], filters={"user_id": user}, top_k=10)

    @app.post("/v1/users/{user}/messages")
    def add(user: str, body: dict) -> dict:
        return memory.add(body["messages"], user_id=user, infer=False)

    uvicorn.run(app, port=port, log_level="warning", access_log=False, timeout_keep_alive=75)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], int(sys.argv[-1]), folder)
