import subprocess
import sys

import pytest

from threadkeep import ThreadkeepError
from threadkeep.settings import load_settings


def test_the_environment_goes_before_the_dotenv_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("THREADKEEP_MODEL=from-file\nTHREADKEEP_WINDOW=4\n")
    monkeypatch.setenv("THREADKEEP_MODEL", "from-environment")
    assert (load_settings().model, load_settings().window) == ("from-environment", 4)


def test_a_dotenv_file_as_notepad_saves_it_gives_a_clean_key(tmp_path):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfGROQ_API_KEY = "gsk_secret" \r\nTHREADKEEP_MODEL=\r\n')
    settings = load_settings()
    assert (settings.groq_api_key, settings.model) == ("gsk_secret", None)
    assert "gsk_secret" not in repr(settings)


def test_an_unreadable_dotenv_file_is_named(tmp_path):
    (tmp_path / ".env").write_text("GROQ_API_KEY=gsk_secret", encoding="utf-16")
    with pytest.raises(ThreadkeepError, match=r"\.env: save it as UTF-8"):
        load_settings()


@pytest.mark.parametrize("value", ["0", "-2", "six", "1.5", "100000"])
def test_a_bad_window_names_its_setting(monkeypatch, value):
    monkeypatch.setenv("THREADKEEP_WINDOW", value)
    with pytest.raises(ThreadkeepError, match="THREADKEEP_WINDOW must be a whole number"):
        load_settings()


def test_memory_works_without_importing_langgraph():
    program = (
        "import sys, threadkeep; threadkeep.Memory().add('u', [{'text': 'hi'}]); print('langgraph' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
