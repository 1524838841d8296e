"""An error in words for the page, whose user may have no terminal."""

import re

from threadkeep.errors import ThreadkeepError

_COMMAND = r"`(?:threadkeep|sqlite3) [^`]*`"
# In this order: where the page has a way out of its own, then any other clause or sentence that names a command.
_REWORDINGS = {
    rf"until {_COMMAND} can run": "until you next forget something",
    r"(?<=damaged checkpoint\. ).*": "Go on in a new chat, which still recalls this one.",
    rf", or [^.,`]*{_COMMAND}[^.]*": "",
    rf"(?<=\.) [^.`]*{_COMMAND}[^.]*\.": "",
}


def for_the_page(error: ThreadkeepError) -> str:
    text = str(error).encode(errors="replace").decode()
    for advice, instead in _REWORDINGS.items():
        text = re.sub(advice, instead, text)
    return text
