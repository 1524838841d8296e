from hypothesis import given
from hypothesis import strategies as st

from threadkeep.models.chat.thinking import ThinkingFilter

REPLY = "<think>a </b> <think></think>1 < 2 <thin>, <<think>b</think> so <t"


@given(st.lists(st.integers(0, len(REPLY))).map(sorted))
def test_the_visible_text_does_not_depend_on_where_the_stream_is_split(cuts):
    thinking = ThinkingFilter()
    pieces = [REPLY[start:end] for start, end in zip([0, *cuts], [*cuts, len(REPLY)], strict=True)]
    assert "".join(map(thinking.feed, pieces)) + thinking.flush() == "1 < 2 <thin>, < so <t"
