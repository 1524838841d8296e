"""The process that renders Markdown with colours, maths, bare links and task lists. Each line in or out is JSON."""

import faulthandler
import json
import sys

from mdit_py_plugins.tasklists import tasklists_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from threadkeep.apps.web.markdown import Parser
from threadkeep.apps.web.maths import maths_plugin


def _coloured(code: str, language: str, _: str) -> str:
    """Empty for an unknown language, which the parser then escapes."""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return str(highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="code-")))


def _parser() -> Parser:
    parser = Parser()
    parser.options.update({"linkify": True, "highlight": _coloured})
    parser.enable("linkify").use(tasklists_plugin).use(maths_plugin)
    assert parser.linkify is not None
    parser.linkify.set({"fuzzy_link": False})  # or main.py would be a site in Paraguay
    return parser


def main(seconds: float) -> None:
    parser = _parser()
    for line in sys.stdin:
        faulthandler.dump_traceback_later(seconds, exit=True)  # it fires even inside a regular expression
        html = parser.html(json.loads(line))
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(html), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
