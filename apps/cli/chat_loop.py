"""The chat in a terminal, or on piped lines."""

import sys
from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory

from threadkeep.apps.cli import output
from threadkeep.apps.cli.conversation import Conversation
from threadkeep.apps.cli.output import notice
from threadkeep.apps.cli.reply_view import show_turn
from threadkeep.errors import ThreadkeepError
from threadkeep.language.catalog import DEFAULT_LANGUAGE, say
from threadkeep.language.detect import detect_language

_LEAVE = "exit", "quit", "sair", "/exit", "/quit"
_HELP = """/new      begin a new thread; what you have said is still recalled
/memory   show the facts that I know about you
/help     show this
exit, quit, sair or Ctrl-D leave. Ctrl-C cancels a reply.
Try: "my name is Ana", "15% of 80", "echo hello", "summarise our conversation", "forget that"."""
_SHOWN_CHARS = 200
_RECALLED_LINES = 100


def run_chat(conversation: Conversation) -> bool:
    """False if a piped line failed."""
    all_went_well = True
    with conversation:
        _greet(conversation)
        conversation.mention_key()
        for line in _typed(conversation) if sys.stdin.isatty() else _piped():
            if line.strip().lower() in _LEAVE:
                break
            try:
                _handle(conversation, line)
            except KeyboardInterrupt:
                notice("Cancelled. What you typed is kept.")
                if not sys.stdin.isatty():
                    raise
            except ThreadkeepError as error:
                output.fail(error)
                all_went_well = sys.stdin.isatty()
    return all_went_well


def _handle(conversation: Conversation, line: str) -> None:
    match line.strip():
        case "":
            return
        case "/help":
            output.result(_HELP)
        case "/new":
            conversation.begin_anew()
            notice("A new thread begins.")
        case "/memory":
            if facts := conversation.memory.facts(conversation.user):
                output.show_facts(facts)
            else:
                output.result("No facts yet. All that you say is kept, and can be recalled.")
        case command if command.startswith("/") and command[1:].isalpha():
            notice(f"There is no command {command}. Type /help.")
        case _:
            show_turn(conversation, line)
    if sys.stdin.isatty():
        print()


def _greet(conversation: Conversation) -> None:
    memory, user = conversation.memory, conversation.user
    last = memory.history(user, conversation.thread, last=2) or memory.history(user, last=2)
    if not last:
        notice("Threadkeep. Type /help for help, or exit to leave.")
        return
    language = next(filter(None, (detect_language(message.text) for message in last)), DEFAULT_LANGUAGE)
    notice(
        say(language, "welcome_back", date=output.when(memory.preferences(user)["last_seen"] or last[-1].at)), "bold"
    )
    for message in last:
        text = " ".join(message.text.split())
        notice(f"{'>' if message.role == 'user' else ' '} {text[:_SHOWN_CHARS]}{'…' * (len(text) > _SHOWN_CHARS)}")


def _typed(conversation: Conversation) -> Iterator[str]:
    # The arrow keys recall from the archive. A history file would keep what was forgotten.
    said = conversation.memory.history(conversation.user, conversation.thread, last=_RECALLED_LINES)
    session: PromptSession[str] = PromptSession(
        history=InMemoryHistory([message.text for message in said if message.role == "user"]),
        completer=WordCompleter(["/help", "/new", "/memory"], sentence=True),
        complete_while_typing=False,
    )
    while True:
        try:
            yield session.prompt([("bold fg:ansicyan", "> ")])
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _piped() -> Iterator[str]:
    return (line.removeprefix("\ufeff").rstrip("\r\n") for line in sys.stdin)
