import pytest
from api_server import UPSTREAM_KEY, api_of
from groq_server import GroqServer

from threadkeep import Memory


@pytest.fixture(autouse=True)
def settings(isolated, monkeypatch):
    """So that the only requests to the model are those of the test."""
    monkeypatch.setenv("THREADKEEP_PROFILE", "off")
    monkeypatch.setenv("THREADKEEP_EMBEDDER", "none")
    monkeypatch.setenv("THREADKEEP_API_KEY", UPSTREAM_KEY)


@pytest.fixture
def memory(request, settings):
    """On SQLite, unless the test takes `db`."""
    with Memory(request.getfixturevalue("db" if "db" in request.fixturenames else "sqlite_db")) as opened:
        yield opened


@pytest.fixture
def upstream():
    with GroqServer() as server:
        yield server


@pytest.fixture
def api(memory, upstream):
    with api_of(memory, upstream) as client:
        yield client
