"""The server of many users, in a thread or as the command, with a model's server behind it."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from page_server import serving
from processes import PATIENCE

from threadkeep.memory.keys import Keys

UPSTREAM_KEY = "sk-of-the-models-server"


class Api(httpx.Client):
    """A client with a key that acts for any user."""

    def __init__(self, address, key):
        self.address, self.url, self.key = address, f"{address}v1", key
        super().__init__(base_url=self.url, headers=bearing(key), timeout=PATIENCE, verify=False)

    def chat(self, *said, user="ana", headers=None, **fields):
        body = {"model": "m", "messages": dialogue(*said), **fields} | ({"user": user} if user else {})
        return self.post("chat/completions", content=json.dumps(body), headers=headers)


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


def dialogue(*said):
    """Texts take turns, the user's first. A dict is a message as it is."""
    listed = []
    for each in said:
        role = "assistant" if listed and listed[-1]["role"] in ("user", "tool") else "user"
        listed.append(each if isinstance(each, dict) else {"role": role, "content": each})
    return listed


def conversations(memory, user="ana"):
    """The texts of each thread, the oldest thread first."""
    threads = dict.fromkeys(message.thread for message in memory.history(user))
    return [[message.text for message in memory.history(user, thread)] for thread in threads]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


@contextmanager
def api_of(memory, upstream):
    with serving(memory, model=f"m@{upstream.url}") as address, Api(address, Keys(memory).add(None)) as api:
        yield api


@contextmanager
def command_serving(*arguments):
    """Gives the process, its address, and the file of all that it prints."""
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        command = [sys.executable, "-m", "threadkeep.apps.cli", "serve", "--no-open", "--port", "0", *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            eventually(lambda: "http://" in log.read_text() or process.poll() is not None)
            address = re.search(r"http://\S+", log.read_text())
            assert address, log.read_text()
            yield process, address[0], log
        finally:
            process.terminate()
            process.wait(PATIENCE)
