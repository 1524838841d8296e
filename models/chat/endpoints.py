"""Which server a model's name stands for."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from threadkeep.errors import InputError, ModelError
from threadkeep.settings import DEFAULT_MODEL, Settings

GROQ_URL = "https://api.groq.com"
GROQ_KEYS_PAGE = "https://console.groq.com/keys"
GROQ_TIMEOUT = 30.0
LOCAL_TIMEOUT = 120.0  # a local server may first have to load its model
LOCAL_URLS = {
    "ollama": "http://localhost:11434/v1",
    "llamacpp": "http://localhost:8080/v1",
    "openai": "http://localhost:8000/v1",
}
_ANY_MODEL = "default"  # a server that holds one model ignores the name
_AT_URL = re.compile(r"(?:(?P<model>.*?)@)??(?P<url>https?://.*)", re.IGNORECASE)
_OF_PROVIDER = re.compile(r"(?P<provider>[a-z_]+):(?P<model>.+)")


@dataclass(frozen=True)
class ProviderModel:
    """A model that one of LangChain's provider packages reaches."""

    provider: str
    model: str


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str = field(repr=False)  # it may hold a password
    key: str | None = field(repr=False)
    is_groq: bool
    timeout: float  # seconds of silence

    @property
    def label(self) -> str:
        return "Groq" if self.is_groq else f"The server at {urlsplit(self.url).netloc.rpartition('@')[2]}"

    @property
    def key_setting(self) -> str:
        return "GROQ_API_KEY" if self.is_groq else "THREADKEEP_API_KEY"

    @property
    def is_gpt_oss(self) -> bool:
        return self.is_groq and self.model.startswith("openai/gpt-oss")


def find_endpoint(argument: str | None, settings: Settings) -> Endpoint | ProviderModel | None:
    asked = (argument or "").strip()
    name = asked or settings.model or ""
    if name.lower() == "none":
        return None
    prefix, colon, rest = name.partition(":")
    server, model = (prefix, rest) if colon and prefix in (*LOCAL_URLS, "groq") else (None, name)
    if address := _AT_URL.fullmatch(model):
        return _compatible(address["model"], address["url"], settings)
    if server != "groq" and (url := settings.base_url or LOCAL_URLS.get(server or "")):
        return _compatible(model, url, settings)
    if server is None and (named := _OF_PROVIDER.fullmatch(name)):  # no name on Groq has a colon
        return ProviderModel(named["provider"], named["model"])
    if key := _checked_key(settings.groq_api_key, "GROQ_API_KEY"):
        return Endpoint(model or DEFAULT_MODEL, settings.groq_base_url or GROQ_URL, key, True, GROQ_TIMEOUT)
    if asked:
        raise ModelError(
            f'The model "{model or DEFAULT_MODEL}" runs on Groq, which needs a key. Get one at {GROQ_KEYS_PAGE} '
            "and set GROQ_API_KEY, or name a local model, such as ollama:NAME."
        )
    return None


def _compatible(model: str | None, url: str, settings: Settings) -> Endpoint:
    key = _checked_key(settings.api_key, "THREADKEEP_API_KEY")
    return Endpoint(model or _ANY_MODEL, _api_root(url), key, False, LOCAL_TIMEOUT)


def _api_root(url: str) -> str:
    root = url.rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(root)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return root if parts.path else f"{root}/v1"
    except ValueError:
        pass
    raise InputError(
        "The model server's address is not a URL. In the model's name or in THREADKEEP_BASE_URL, "
        f"write it like {LOCAL_URLS['llamacpp']}."
    )


def _checked_key(key: str | None, setting: str) -> str | None:
    """The HTTP library would refuse a bad key with an error that quotes it."""
    key = (key or "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise ModelError(f"{setting} holds a space or a character that no key has. Copy the key again.")
    return key or None
