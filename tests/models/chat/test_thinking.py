import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadkeep.models.chat.thinking import ThinkingFilter, after_lone_close

REPLIES = [
    ("\n<think>a </b> <think></think>1 < 2, <think>b</think> so <t", False, "1 < 2, <think>b</think> so <t"),
    ("<thin>k is no tag", False, "<thin>k is no tag"),
    ("Hm, the user asks.\n</think>Yes.", True, "Yes."),
    ("No reasoning this time.", True, "No reasoning this time."),
    ("<think>never ends", False, ""),
]


@given(st.sampled_from(REPLIES), st.lists(st.integers(0, 60)).map(sorted))
def test_the_visible_text_does_not_depend_on_where_the_stream_is_split(case, cuts):
    reply, opened, visible = case
    thinking = ThinkingFilter(opened)
    pieces = [reply[start:end] for start, end in zip([0, *cuts], [*cuts, len(reply)], strict=True)]
    assert "".join(map(thinking.feed, pieces)) + thinking.flush() == visible


@pytest.mark.parametrize(
    "reply",
    ["It ends with `</think>`.", "The tag </think> ends it.", "Use <think>…</think>.", "```\n</think>\n```"],
)
def test_a_closing_tag_that_the_reply_speaks_of_is_no_end_of_reasoning(reply):
    assert after_lone_close(reply) is None
