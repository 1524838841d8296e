"""Email: one message, or a mailbox of them. Each is cited by its subject."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage

from w3lib.encoding import html_to_unicode

from threadkeep.errors import FormatError
from threadkeep.formats.documents import html
from threadkeep.formats.documents.plain_text import normalized
from threadkeep.formats.documents.sections import Block, Heading, Section, under_headings

_NEXT_MESSAGE = re.compile(rb"^From \S+ .*\n(?=[\w-]+:)", re.MULTILINE)
_HEADERS = "From", "To", "Cc", "Date"


def sections(data: bytes) -> Iterator[Section]:
    for content in filter(None, _NEXT_MESSAGE.split(data.removeprefix(b"\xef\xbb\xbf").lstrip())):
        try:
            blocks = list(_blocks(message_from_bytes(content, policy=policy.default)))
        except (RecursionError, LookupError, ValueError, AttributeError) as error:  # from a malformed header or part
            raise FormatError("it is damaged. Save it again from your mail program.") from error
        yield from under_headings(blocks)


def _blocks(message: EmailMessage) -> Iterator[Block]:
    if not any(name in message for name in (*_HEADERS, "Subject")):
        raise FormatError("it is not an email: it has no sender, date or subject. Save it again as .eml.")
    yield Heading(str(message["Subject"] or "no subject"), 0)
    yield "\n".join(f"{name}: {message[name]}" for name in _HEADERS if name in message)
    if body := message.get_body(("plain", "html")):
        content = body.get_payload(decode=True)
        text = normalized(html_to_unicode(body["Content-Type"], content if isinstance(content, bytes) else b"")[1])
        for block in html.blocks(text) if body.get_content_subtype() == "html" else [text]:
            yield block.text if isinstance(block, Heading) else block
    if names := [name for part in message.walk() if (name := part.get_filename())]:
        yield f"Attached: {', '.join(names)}"
