"""For benchmarks/server.py: a model's server that streams the request's own `reply`.

The model `instant` answers at once, `slow` takes 5 s, and `slow-once-N-wait` begins its 5 s when N requests have come.
"""

import asyncio
import json
import re
import sys

from aiohttp import web

SECONDS, CHUNKS = 5, 50
barriers: dict[str, asyncio.Barrier] = {}


def event(text: str, finish: str | None = None) -> bytes:
    chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]}
    return f"data: {json.dumps(chunk)}\n\n".encode()


async def chat(request: web.Request) -> web.StreamResponse:
    body = await request.json()
    model, reply = body["model"], body["reply"]
    if count := re.search(r"\d+", model):
        await barriers.setdefault(model, asyncio.Barrier(int(count[0]))).wait()
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for at in range(CHUNKS):
        await response.write(event(reply[len(reply) * at // CHUNKS : len(reply) * (at + 1) // CHUNKS]))
        if model != "instant":
            await asyncio.sleep(SECONDS / CHUNKS)
    await response.write_eof(event("", "stop") + b"data: [DONE]\n\n")
    return response


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[-1]), backlog=2_048)
