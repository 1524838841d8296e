import pytest

from threadkeep.errors import InputError, ModelError
from threadkeep.models.chat.endpoints import GROQ_URL, find_endpoint
from threadkeep.settings import DEFAULT_MODEL, Settings

KEY = "gsk_notARealKey"
BOX = "http://box.invalid:9/v1"


@pytest.mark.parametrize(
    ("name", "settings", "model", "url"),
    [
        (None, {}, DEFAULT_MODEL, GROQ_URL),
        (None, {"model": "qwen/qwen3-32b"}, "qwen/qwen3-32b", GROQ_URL),
        ("groq:big", {"base_url": BOX, "model": "other"}, "big", GROQ_URL),
        ("ollama:qwen3:4b", {}, "qwen3:4b", "http://localhost:11434/v1"),
        ("llamacpp:smol", {}, "smol", "http://localhost:8080/v1"),
        ("openai:big", {"base_url": BOX}, "big", BOX),
        ("qwen3:4b", {"base_url": BOX}, "qwen3:4b", BOX),
        (None, {"base_url": BOX}, "default", BOX),
        ("http://box.invalid:9/", {}, "default", BOX),
        (f"qwen3:4b@{BOX}/chat/completions", {}, "qwen3:4b", BOX),
    ],
)
def test_a_name_finds_its_server_and_only_groq_gets_groqs_key(name, settings, model, url):
    endpoint = find_endpoint(name, Settings(db="", groq_api_key=f"{KEY}\n", **settings))
    assert (endpoint.model, endpoint.url, endpoint.key) == (model, url, KEY if url == GROQ_URL else None)
    assert KEY not in repr(endpoint)


@pytest.mark.parametrize(
    ("name", "settings"), [(None, {}), (None, {"model": DEFAULT_MODEL}), ("none", {"groq_api_key": KEY})]
)
def test_there_may_be_no_model(name, settings):
    assert find_endpoint(name, Settings(db="", **settings)) is None


def test_a_groq_model_that_is_asked_for_needs_a_key():
    with pytest.raises(ModelError, match="GROQ_API_KEY"):
        find_endpoint(DEFAULT_MODEL, Settings(db=""))


def test_a_mangled_key_is_refused_without_being_quoted():
    with pytest.raises(ModelError, match="Copy the key again") as raised:
        find_endpoint(None, Settings(db="", groq_api_key=f"“{KEY}”"))
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("url", ["localhost:8080", "http://", "http://box:port", "http://[box"])
def test_an_address_that_is_no_url_is_refused(url):
    with pytest.raises(InputError, match="THREADKEEP_BASE_URL"):
        find_endpoint("tiny", Settings(db="", base_url=url))
