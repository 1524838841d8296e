"""The server on PostgreSQL, with users of 1,000 messages: the first token, many streams, and turns a second.

uv run --group bench python benchmarks/server.py DATA.jsonl postgresql://...   (empty, or from an earlier run)
"""

import argparse
import asyncio
import os
import random
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import aiohttp
import psutil
import psycopg
from histories import read_histories
from peers import SharedEmbeddings

from threadkeep import Memory
from threadkeep.memory.keys import Keys

USERS, MESSAGES, THREAD_MESSAGES = 500, 1_000, 50
FREQUENT_USERS = 20  # those whom mem0 is given too
CLIENTS, ROUNDS, SECONDS = 4, 4, 5


def messages_of(number: int, texts: list[str]) -> list[dict]:
    start = random.Random(number).randrange(len(texts) - MESSAGES)
    return [
        {
            "text": text,
            "role": "assistant" if at % 2 else "user",
            "thread": f"thread-{at // THREAD_MESSAGES}",
            "at": datetime(2024, 1, 1) + timedelta(days=at // THREAD_MESSAGES * 7, minutes=at % THREAD_MESSAGES),
        }
        for at, text in enumerate(texts[start : start + MESSAGES])
    ]


def fill(url: str, texts: list[str]) -> None:
    with Memory(url, embeddings=(embeddings := SharedEmbeddings())) as memory:
        filled = {user.id for user in memory.users()}
        if not (missing := [number for number in range(USERS) if f"user-{number}" not in filled]):
            return
        embeddings.prepare(texts)
        for number in missing:
            memory.add(f"user-{number}", messages_of(number, texts))
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
        [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
    print(f"{USERS} users of {MESSAGES:,} messages: {size / USERS / MESSAGES / 1e3:.2f} KB a message", flush=True)


@contextmanager
def running(*arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    """A Python program that takes `--port`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = os.environ | {"THREADKEEP_PROFILE": "off"}
    process = psutil.Popen([sys.executable, *arguments, "--port", str(port)], env=variables, stdout=subprocess.DEVNULL)
    try:
        while not any(each.laddr.port == port for each in process.net_connections()):
            assert process.poll() is None, f"{arguments[0]} has ended"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.terminate()
        process.wait()


class Client:
    def __init__(self, session: aiohttp.ClientSession, address: str, texts: list[str], questions: list[str]) -> None:
        self.session, self.address, self.texts, self.questions = session, address, texts, questions
        self.chance = random.Random()
        self.hits: list[int] = []
        self.conversations: dict[str, list[dict]] = {}

    def question(self) -> str:
        return self.chance.choice(self.questions)

    async def chat(self, user: str, question: str | None = None, model: str = "instant") -> float:
        """A streamed turn in a conversation of ten, sent whole and with no thread. Returns the first token's wait."""
        said = self.conversations.pop(user, [])
        said = [*(said if len(said) < 20 else []), {"role": "user", "content": question or self.question()}]
        reply = self.chance.choice(self.texts)
        body = {"model": model, "user": user, "messages": said, "stream": True, "reply": reply}
        began = time.perf_counter()
        async with self.session.post(f"{self.address}/v1/chat/completions", json=body) as response:
            first, waited = await response.content.readany(), time.perf_counter() - began
            if not (whole := first + await response.content.read()).endswith(b"data: [DONE]\n\n"):
                raise RuntimeError(whole[-300:])
        self.conversations[user] = [*said, {"role": "assistant", "content": reply}]
        return waited

    async def recall_and_add(self, user: str, route: str = "search") -> None:
        said = [{"role": "user", "content": self.question()}]
        said.append({"role": "assistant", "content": self.chance.choice(self.texts)})
        for name, body in ((route, {"query": said[0]["content"]}), ("messages", {"messages": said})):
            async with self.session.post(f"{self.address}/v1/users/{user}/{name}", json=body) as response:
                answer = await response.json()
            if name == "search":
                self.hits.append(len(answer["hits"] if "hits" in answer else answer["results"]))


async def first_token(url: str, ours: Client, direct: Client) -> None:
    times: dict[str, list[float]] = {"context": [], "proxy": [], "direct": []}
    with Memory(url) as memory:
        for turn in range(11 * FREQUENT_USERS):
            user, question = f"user-{turn % FREQUENT_USERS}", ours.question()
            memory.search(user, "anything")  # it takes in the last turn, as the server does between turns
            await asyncio.sleep(0.1)  # so that neither side begins with the processor's caches warm
            began = time.perf_counter()
            memory.context(user, question)
            times["context"].append(time.perf_counter() - began)
            times["direct"].append(await direct.chat(user, question))
            times["proxy"].append(await ours.chat(user, question))
            await asyncio.sleep(0.1)
    context, proxy, alone = (statistics.median(each[FREQUENT_USERS:]) * 1e3 for each in times.values())
    print(f"Memory.context {context:.1f} ms; first token {proxy:.1f} ms through the proxy and {alone:.1f} ms without")
    print(f"  the proxy adds {(proxy - alone) / context:.2f} times Memory.context")


async def streams(url: str, ours: Client, server: psutil.Process) -> None:
    async def timed(user: str, model: str) -> tuple[float, float]:
        began = time.perf_counter()
        return (waited := await ours.chat(user, model=model)), time.perf_counter() - began - waited

    for model in ("slow", f"slow-once-{USERS}-wait"):
        began, peak = time.perf_counter(), 0
        turns = asyncio.gather(*(timed(f"user-{n}", model) for n in range(USERS)), return_exceptions=True)
        while not (await asyncio.wait([turns], timeout=0.1))[0]:
            peak = max(peak, server.memory_info().rss)
        done = [times for times in turns.result() if isinstance(times, tuple)]
        wait, rest = map(statistics.median, zip(*done, strict=True))
        print(
            f"{USERS} streams, {model}: {USERS - len(done)} failed, {peak / 1e6:.0f} MB at most, first token after "
            f"{wait:.1f} s and the last {rest:.1f} s later, all done in {time.perf_counter() - began:.1f} s"
        )
    with psycopg.connect(url) as connection:
        size = "pg_total_relation_size('threadkeep.sources') / count(DISTINCT (user_id, seq))"
        [(each,)] = connection.execute(f"SELECT {size} FROM threadkeep.sources")
    print(f"a reply's record of what its writer saw: {each / 1e3:.1f} KB")


async def rate(turn: Callable[[str], Awaitable[object]], users: Iterator[str], *servers: psutil.Process) -> list[float]:
    """Turns a second, and the web server's CPU time for each in milliseconds."""

    def busy() -> float:
        return sum(sum(server.cpu_times()[:2]) for server in servers)

    async def client() -> int:
        done = 0
        while time.perf_counter() < began + SECONDS and (user := next(users, None)):
            await turn(user)
            done += 1
        return done

    began, before = time.perf_counter(), busy()
    done = sum(await asyncio.gather(*(client() for _ in range(CLIENTS))))
    seconds = time.perf_counter() - began
    await asyncio.sleep(1)  # for work that is left to the background
    return [done / seconds, (busy() - before) / done * 1e3]


async def turns(ours: Client, server: psutil.Process, peer: Client, peer_server: psutil.Process) -> None:
    frequent = (f"user-{turn % FREQUENT_USERS}" for turn in range(10**9))
    unseen = (f"user-{number}" for number in range(FREQUENT_USERS, USERS))
    kinds = {
        "mem0, search and add": (peer.recall_and_add, frequent, peer_server),
        "search and add": (ours.recall_and_add, frequent, server),
        "context and add": (lambda user: ours.recall_and_add(user, "context"), frequent, server),
        "the proxy": (ours.chat, frequent, server),
        "the proxy, for users new to the worker": (ours.chat, unseen, server),
    }
    for _ in range(FREQUENT_USERS):
        await asyncio.gather(peer.recall_and_add(user := next(frequent)), ours.recall_and_add(user))
    rounds = [[await rate(*kind) for kind in kinds.values()] for _ in range(ROUNDS)]
    for at, name in enumerate(kinds):
        speed, cpu = (statistics.median(each[at][part] for each in rounds) for part in (0, 1))
        ratio = statistics.median(each[at][0] / each[0][0] for each in rounds)
        print(f"{name}: {speed:.1f} turns a second, {ratio:.2f} times mem0, {cpu:.0f} ms of the worker's CPU each")
    print(f"hits a search, of 10 asked for: {statistics.mean(ours.hits):.1f}; mem0 {statistics.mean(peer.hits):.1f}")


async def measure(given: argparse.Namespace, texts: list[str], questions: list[str]) -> None:
    with Memory(given.url, embeddings="none") as memory:
        headers = {"Authorization": f"Bearer {Keys(memory).add(None)}"}
    here, connector = Path(__file__).parent, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, headers=headers, raise_for_status=True) as session:
        with running(str(here / "model_server.py")) as (model, _):
            for part in given.parts:  # each with a new worker
                command = "-m", "threadkeep.apps.cli", "serve", "--no-open", "--db", given.url, "--model", model
                with running(*command) as (address, server):
                    ours = Client(session, address, texts, questions)
                    if part == "first-token":
                        await first_token(given.url, ours, Client(session, model, texts, questions))
                    elif part == "streams":
                        await streams(given.url, ours, server)
                    else:
                        with running(str(here / "mem0_server.py"), given.data, given.url) as (peer, peer_server):
                            await turns(ours, server, Client(session, peer, texts, questions), peer_server)
                print(f"  (load average {psutil.getloadavg()[0]:.1f})", flush=True)


def texts_in(histories: list[dict]) -> list[str]:
    return [message["text"] for history in histories for message in history["messages"]]


def main() -> None:
    parts = ["first-token", "streams", "turns"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("url")
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    given = parser.parse_args()
    histories = read_histories(given.data)
    fill(given.url, texts := texts_in(histories))
    asyncio.run(measure(given, texts, [question["text"] for history in histories for question in history["questions"]]))


if __name__ == "__main__":
    main()
