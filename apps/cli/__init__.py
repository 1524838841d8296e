"""The command line. Each command imports what it needs as it runs, so `--help` is quick."""

import gc
import io
import os
import sys
from collections.abc import Callable

import typer

from threadkeep.apps.cli import changing, files, keys, learning, looking, profile, servers, talking, upkeep
from threadkeep.apps.cli.output import fail, show_log
from threadkeep.errors import ThreadkeepError

app = typer.Typer(
    help="An agent that remembers. With no command, it opens the chat.",
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Talk": [talking.chat, talking.ask],
    "Look": [profile.profile, looking.threads, looking.history, looking.search, looking.facts],
    "Change": [changing.prefs, changing.forget],
    "Files": [learning.learn, files.summarize, files.import_, files.export],
    "Serve": [servers.serve, servers.mcp],
    "Upkeep": [upkeep.doctor, upkeep.backup, upkeep.move],
}
for panel, commands in _PANELS.items():
    for command in commands:
        takes_text = command in (talking.ask, looking.search)  # which may begin with a dash: -5+3
        settings = {"ignore_unknown_options": takes_text}
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel, context_settings=settings)(command)
app.add_typer(keys.app, name="keys", rich_help_panel="Serve")


def main() -> None:
    gc.set_threshold(100_000)  # importing LangGraph makes that many objects several times over, and no garbage
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments.insert(0, "chat")
    for stream, errors in ((sys.stdin, "surrogateescape"), (sys.stdout, "replace"), (sys.stderr, "replace")):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=errors)
    show_log()
    try:
        app(arguments, prog_name="threadkeep")
    except ThreadkeepError as error:
        fail(error)
        sys.exit(1)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
