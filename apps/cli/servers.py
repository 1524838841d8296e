"""`serve` and `mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from threadkeep.apps.cli.options import (
    Db,
    MaxSteps,
    Model,
    PromptTokens,
    ReplyTokens,
    SystemPrompt,
    User,
    for_graph,
    user_name,
)
from threadkeep.errors import ThreadkeepError
from threadkeep.settings import load_settings


def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token or a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes a free one.", min=0, max=65535)] = 8765,
    token: Annotated[
        str | None, typer.Option(help="Better given as THREADKEEP_TOKEN, which others cannot see.")
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
    workers: Annotated[int, typer.Option(help="Processes. Several suit PostgreSQL.", min=1, max=256)] = 1,
    retain_days: Annotated[
        int | None, typer.Option(help="Forget all that is older, for every user.", min=1, max=100_000)
    ] = None,
    model: Model = None,
    user: User = None,
    db: Db = None,
    system_prompt: SystemPrompt = None,
    prompt_tokens: PromptTokens = None,
    reply_tokens: ReplyTokens = None,
    max_steps: MaxSteps = None,
) -> None:
    """Open a page that shows your memory, and serve it over HTTP: an OpenAI-compatible proxy, an API and MCP."""
    _need("web", "fastapi", "uvicorn", "aiohttp", "prometheus_client", "mcp")
    from threadkeep.apps.web import server

    settings = for_graph(model, system_prompt, prompt_tokens, reply_tokens, max_steps)
    server.serve(db, user_name(user), host, port, settings, token, open_browser, workers, retain_days)


def mcp(
    project: Annotated[str | None, typer.Option(help="Keep notes apart for this project.")] = None,
    model: Annotated[str | None, typer.Option(help="A model that reads the notes for further facts.")] = None,
    user: User = None,
    db: Db = None,
) -> None:
    """Give another assistant your memory, as an MCP server on standard input and output."""
    _need("mcp", "mcp")
    from threadkeep.apps import mcp as server

    server.serve(db, user_name(user), project or load_settings().project, model)


def _need(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ThreadkeepError(f'This command needs the "{extra}" extra. In a clone, run: pip install ".[{extra}]"')
