"""The limits on files. docs/formats.md states each of them."""

DOCUMENT_BYTES = 200_000_000  # also of an office file or an EPUB once unzipped
MARKUP_BYTES = 30_000_000  # text, Markdown and HTML, which hold no pictures to speak of
DOCUMENT_CHARS = 20_000_000
TABLE_CELLS = 10_000_000  # with the places that merged cells cover
HEADING_CHARS = 10_000  # in Markdown
PDF_PAGES = 10_000
JSON_VALUE_CHARS = 100_000_000  # one conversation, or one agent_memory.json
# An export may be of any size, but one that unzips to more than this may not have grown more than so many times.
UNZIPPED_BYTES, UNZIPPED_GROWTH = 1_000_000_000, 100
