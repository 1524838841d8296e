"""What the archive notes about a message beside its text. It is stored, and exported, as JSON."""

from typing import Any

from typing_extensions import TypedDict  # with typing's, Pydantic gives Studio no schema on Python 3.11


class Why(TypedDict, total=False):
    """What a reply's writer saw, and what the turn cost. Explaining and forgetting both read it."""

    facts: list[str]
    recalled: list[str]  # the IDs of the messages that were quoted to it
    conversation: list[str]  # and of those that it got as the dialogue before the question
    cuts: dict[str, list[list[int]]]  # of a message that was quoted in part: the start and end of each part
    conversation_cuts: dict[str, list[list[int]]]
    shared: dict[str, list[str]]  # what was quoted from other users' memory, by user
    window: int  # format 1 only counted the dialogue
    model: str
    input_tokens: int
    output_tokens: int
    ms: int


class Call(TypedDict):
    id: str
    name: str
    args: dict[str, Any]


class Details(TypedDict, total=False):
    # Of a user's message.
    command: bool  # a request to us, which states no facts
    unanswered: bool
    pictures: int
    by_model: bool  # a note that a model wrote in the user's voice
    # Of a system message.
    pinned: bool  # it came with a turn, and is given to the model as an instruction
    # Of a reply.
    answers: str  # the question's ID
    why: Why
    stock: bool  # a canned phrase or a quotation, which recall leaves out
    quotes: list[str]
    forgets: list[str]  # what a "yes" would erase
    cut_short: bool
    tool: str
    value: Any  # the calculator's unrounded result; in a setting, its value
    # Of a model's call to tools, and of a tool's result.
    calls: list[Call]
    said: str  # the text that came with the calls
    call_id: str
    failed: bool
    raised: bool  # it stands for an exception that ended the run
    withdrawn: bool  # the call was still waiting when a new message came
    # Of any message that was edited.
    edited: bool
    version_of: str  # in the earlier text: the ID that it had, which the edited text has now
    # Of a passage or a summary.
    document: str
    place: str | None
    parents: list[str]  # the headings above its place
    digest: str  # of the file that it was read from
    summarizes: str  # a thread
    key_points: list[str]
    topics: list[str]
    # Of a setting.
    key: str
    unset: bool
    imported: bool
    statement: dict[str, Any]
    ends: str  # a fact's ID
    # Of an imported message.
    undated: bool
    agent_memory: dict[str, Any]
