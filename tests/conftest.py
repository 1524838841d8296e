import logging
import os
import signal
import time
import uuid

import pytest
from groq_server import KEY, GroqServer
from hypothesis import HealthCheck, settings
from scripted import Scripted
from servers import NO_POSTGRES, PostgresServer

from threadkeep import Memory

# One profile in and out of CI: seeded, and with no check that depends on the machine's speed.
settings.register_profile(
    "threadkeep", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("threadkeep")

# A shell's background job ignores Ctrl+C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's key, settings, `.env` or memory."""
    for name in list(os.environ):
        if name.startswith(("THREADKEEP_", "GROQ_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("THREADKEEP_DB", str(tmp_path / "default.db"))
    monkeypatch.chdir(tmp_path)
    yield
    logging.getLogger("threadkeep").handlers.clear()


@pytest.fixture(scope="session")
def postgres():
    if not PostgresServer.installed():
        pytest.skip(NO_POSTGRES)
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_db(postgres):
    with postgres.database(f"test_{uuid.uuid4().hex}") as url:
        yield url


@pytest.fixture
def sqlite_db(tmp_path):
    return str(tmp_path / "chat.db")


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    """Each test that takes this runs on both databases."""
    return request.getfixturevalue(f"{request.param}_db")


@pytest.fixture
def memory(db):
    with Memory(db) as opened:
        yield opened


@pytest.fixture
def groq(monkeypatch):
    with GroqServer(KEY) as server:
        monkeypatch.setenv("GROQ_API_KEY", KEY)
        monkeypatch.setenv("GROQ_API_BASE", server.url)
        yield server


@pytest.fixture
def model():
    return Scripted()


@pytest.fixture
def time_zone():
    """Call it with a zone's name to move this process there."""
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()
