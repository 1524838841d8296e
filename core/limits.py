"""The limits on input. docs/limits.md states each of them."""

MESSAGE_CHARS = 100_000
STORED_TEXT_CHARS = 2_000_000
QUERY_CHARS = MESSAGE_CHARS
NAME_CHARS = 512
WINDOW_MESSAGES = 1_000
INPUT_MESSAGES = 20_000  # with those that are only sent again
PICTURE_CHARS = 30_000_000
VALUE_DEPTH = 64
ENTRY_CHARS = 1_000  # of the profile
