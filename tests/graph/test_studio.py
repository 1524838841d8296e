"""The real `langgraph dev`, on the project's langgraph.json, with its check for blocking calls on."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from groq_server import KEY, MODELS, GroqServer
from langgraph_sdk import get_sync_client
from servers import free_port, wait_for_port

from threadkeep import Memory, build_graph

PROJECT = Path(__file__).parents[2]
LANGGRAPH = shutil.which("langgraph", path=Path(sys.executable).parent)
GRAPH = "threadkeep"
SETTINGS = ["user_id", "model", "window", "system_prompt", "prompt_tokens", "reply_tokens", "max_steps"]
OFFLINE = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}

pytestmark = pytest.mark.skipif(not LANGGRAPH, reason='langgraph is not installed (the "studio" extra)')


@dataclass
class Studio:
    client: Any
    groq: GroqServer
    db: Path
    environment: dict[str, str]

    def thread(self):
        return self.client.threads.create()["thread_id"]

    def say(self, thread, content, user=None, settings=None, **options):
        context = {"user_id": user, **(settings or {})}
        return self.client.runs.wait(thread, GRAPH, input=asking(content), context=context, **options)

    def window(self, thread):
        return texts(self.client.threads.get_state(thread)["values"])

    def archived(self, user):
        with Memory(self.db, embeddings="none") as memory:
            return [message.text for message in memory.history(user)]


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    # The server keeps its own state in its working folder, so that is a new one, which has no .env.
    folder, port = tmp_path_factory.mktemp("studio"), free_port()
    for name in ("langgraph.json", "graph"):
        (folder / name).symlink_to(PROJECT / name)
    ours = ("THREADKEEP_", "GROQ_", "LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | OFFLINE
    environment |= {"THREADKEEP_DB": str(folder / "chat.db"), "THREADKEEP_MODEL": "none", "THREADKEEP_EMBEDDER": "none"}
    command = [LANGGRAPH, "dev", "--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", str(port)]
    with GroqServer(KEY) as groq:
        environment |= {"GROQ_API_KEY": KEY, "GROQ_API_BASE": groq.url}
        with (folder / "log").open("w") as log:
            server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, process_group=0)
        try:
            wait_for_port(port, server)
            with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None, timeout=60) as client:
                yield Studio(client, groq, folder / "chat.db", environment)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()
    logged = (folder / "log").read_text()
    assert "Blocking call" not in logged
    assert "Custom checkpointer missing" not in logged


@pytest.fixture
def user():
    return uuid.uuid4().hex


def asking(content):
    return {"messages": [{"type": "human", "content": content, "id": str(uuid.uuid4())}]}


def texts(values):
    return [message["content"] for message in values["messages"]]


def test_the_input_is_just_messages_and_the_settings_are_described(studio):
    [assistant] = studio.client.assistants.search(graph_id=GRAPH)
    schemas = studio.client.assistants.get_schemas(assistant["assistant_id"])
    assert list(schemas["input_schema"]["properties"]) == ["messages"]
    assert "messages" in schemas["state_schema"]["properties"]
    settings = schemas["context_schema"]["properties"]
    assert [name for name, setting in settings.items() if setting["description"]] == SETTINGS
    drawn = studio.client.assistants.get_graph(assistant["assistant_id"])
    assert {"render_memory", "route", "calculator", "echo", "reply", "remember"} < {n["id"] for n in drawn["nodes"]}


def test_content_blocks_are_read_and_a_thread_with_no_user_is_its_own(studio):
    thread = studio.thread()
    studio.say(thread, [{"type": "text", "text": "我叫wp"}])
    assert "wp" in texts(studio.say(thread, [{"type": "text", "text": "我叫什么"}]))[-1]
    assert "wp" not in texts(studio.say(studio.thread(), "我叫什么"))[-1]


def test_a_models_reply_streams_while_it_is_written_and_only_once(studio, user):
    thread, first_piece_seen, pieces = studio.thread(), threading.Event(), []
    studio.groq.say(["Once ", "upon ", "a time."], midway=first_piece_seen)
    context = {"user_id": user, "model": MODELS[0]}
    modes = ["messages-tuple", "values", "updates", "debug"]
    for part in studio.client.runs.stream(thread, GRAPH, input=asking("A story?"), context=context, stream_mode=modes):
        assert part.event != "error", part.data
        if part.event == "messages" and part.data[0]["content"]:
            if not pieces:
                assert studio.archived(user) == []
            first_piece_seen.set()
            pieces.append(part.data[0])
    assert "".join(piece["content"] for piece in pieces) == "Once upon a time."
    reply = studio.client.threads.get_state(thread)["values"]["messages"][-1]
    assert {piece["id"] for piece in pieces} == {reply["id"]}
    assert studio.archived(user) == ["A story?", "Once upon a time."]


def test_more_turns_than_the_window_are_trimmed_and_still_recalled(studio, user):
    thread = studio.thread()
    for text in ("The key is under the flowerpot.", "1+1", "2+2"):
        state = studio.say(thread, text, user, {"window": 4})
    assert texts(state)[::2] == studio.window(thread)[::2] == ["1+1", "2+2"]
    assert "flowerpot" in texts(studio.say(thread, "Where is the key?", user, {"window": 4}))[-1]
    assert len(studio.archived(user)) == 8


def test_history_lets_a_thread_go_on_from_an_earlier_turn_or_run_a_step_again(studio, user):
    thread = studio.thread()
    for text in ("9+8", "100+1"):
        studio.say(thread, text, user)
    history = studio.client.threads.get_history(thread, limit=50)
    ends = [state for state in history if not state["next"]]
    assert [state["values"]["result"] for state in ends] == ["101", "17"]

    forked = studio.say(thread, "times 3", user, checkpoint=ends[1]["checkpoint"])
    assert (texts(forked)[::2], forked["result"]) == (["9+8", "times 3"], "51")
    assert studio.window(thread) == studio.archived(user) == texts(forked)

    step = next(state for state in history if state["next"] == ["calculator"])
    assert studio.client.runs.wait(thread, GRAPH, checkpoint=step["checkpoint"])["result"] == "101"
    assert studio.archived(user)[::2] == ["9+8", "100+1"]


def test_a_copy_of_a_thread_goes_its_own_way(studio):
    thread = studio.thread()
    studio.say(thread, "9+8")
    copy = studio.client.threads.copy(thread)["thread_id"]
    state = studio.say(copy, "times 3")
    assert (texts(state)[::2], state["result"]) == (["9+8", "times 3"], "51")
    assert studio.window(copy) == texts(state)
    assert studio.window(thread)[::2] == ["9+8"]


def test_an_errors_message_reaches_the_client_and_the_thread_goes_on(studio, user):
    thread = studio.thread()
    with pytest.raises(Exception, match="The message is empty"):
        studio.say(thread, " ", user)
    studio.groq.fail(401, "invalid_api_key")
    context = {"user_id": user, "model": MODELS[0]}
    parts = studio.client.runs.stream(thread, GRAPH, input=asking("A story?"), context=context)
    [error] = [part.data for part in parts if part.event == "error"]
    assert "GROQ_API_KEY" in error["message"]
    with pytest.raises(Exception, match="belongs to another user"):
        studio.say(thread, "1+1", "stranger")
    assert texts(studio.say(thread, "A story?", user, {"model": MODELS[0]})) == ["A story?", "Noted."]
    assert studio.archived(user) == ["A story?", "Noted."]


def test_forget_that_and_yes_clear_the_window_the_history_and_the_file(studio, user):
    thread, head = studio.thread(), None
    for text in ("9+8", "The safe word is zanzibar.", "forget that", "yes"):
        state = studio.say(thread, text, user, checkpoint=head)  # as Studio's page does, it names the newest
        assert ("zanzibar" in str(state)) == (text not in ("9+8", "yes"))
        head = studio.client.threads.get_state(thread)["checkpoint"]
    assert "zanzibar" not in str(studio.client.threads.get_history(thread, limit=50))
    assert not [file for file in studio.db.parent.glob("chat.db*") if b"zanzibar" in file.read_bytes()]
    assert studio.say(thread, "times 3", user, checkpoint=head)["result"] == "51"


def test_a_thread_is_the_same_in_studio_python_and_the_terminal(studio, user):
    thread = studio.thread()
    studio.say(thread, "9+8", user)
    with Memory(studio.db, embeddings="none") as memory:
        config = {"configurable": {"thread_id": thread, "user_id": user}}
        assert build_graph(memory).invoke({"messages": [("user", "times 3")]}, config)["result"] == "51"
    ask = [sys.executable, "-m", "threadkeep.apps.cli", "ask", "times 2", "--json", "--thread", thread, "--user", user]
    assert json.loads(subprocess.check_output(ask, env=studio.environment))["result"] == "102"
    assert studio.window(thread)[::2] == ["9+8", "times 3", "times 2"]
    assert studio.say(thread, "times 10", user)["result"] == "1020"
