"""What the archive notes about a message beside its text. It is stored, and exported, as JSON."""

from typing import Any

from typing_extensions import TypedDict  # with typing's, Pydantic gives Studio no schema on Python 3.11


class Usage(TypedDict, total=False):
    """What a turn cost, up to this reply."""

    model: str
    input_tokens: int
    output_tokens: int
    ms: int
    window: int  # format 1 counted the conversation that its writer saw, and named no sources for it


class Call(TypedDict):
    id: str
    name: str
    args: dict[str, Any]


class Details(TypedDict, total=False):
    # Of a user's message.
    command: bool  # a request to us, which states no facts
    unanswered: bool
    overruled: bool  # the user has ended or changed the standing instruction in it
    pictures: int
    with_history: bool  # its client sent the conversation along
    by_model: bool  # a note that a model wrote in the user's voice
    # Of a system message.
    pinned: bool  # it came with a turn, and is given to the model as an instruction
    # Of a reply.
    usage: Usage
    stock: bool  # a canned phrase or a quotation, which recall leaves out
    forgets: list[str]  # what a "yes" would erase
    cut_short: bool
    shortened: bool  # forgetting takes or took some of its sentences
    tool: str
    value: Any  # the calculator's unrounded result; in a setting, its value
    # Of a model's call to tools, and of a tool's result.
    calls: list[Call]
    said: str  # the text that came with the calls
    call_id: str
    failed: bool
    started: list[str]  # the IDs of the calls whose tools have begun to run
    raised: bool  # it stands in for a result that never came, and makes way if that still does
    withdrawn: bool  # the call was still waiting when a new message came
    # Of any message.
    sent_as: str  # the client's ID for it, which another thread had taken
    edited: bool
    in_state: bool  # by `update_state`, so time travel undoes it
    # Of a passage or a summary.
    document: str
    place: str | None
    parents: list[str]  # the headings above its place
    digest: str  # of the file that it was read from
    summarizes: str  # a thread
    key_points: list[str]
    topics: list[str]
    # Of a profile entry.
    kind: str
    until: str  # ISO 8601
    closed: bool  # a task that ended, and that no other task took up
    essential: bool  # any advice must respect it
    by_user: bool  # no model may change it
    # Of a setting.
    key: str
    unset: bool
    imported: bool
    adds: bool  # to a list, whose other values stay
    statement: dict[str, Any]
    ends: str  # the IDs of a fact's statements
    # Of an imported message.
    undated: bool
    read: bool  # in an export: the profile's model has read it
    agent_memory: dict[str, Any]
