import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadkeep.models.tokens import clip_to_tokens, estimate_tokens


@pytest.mark.parametrize(
    ("text", "least"),
    [("我住在北京" * 10, 50), ("1234567890" * 6, 20), ("🦜" * 10, 30), ("Donaudampfschifffahrtsgesellschaft", 8)],
)
def test_dense_text_counts_for_more_than_a_token_in_four_characters(text, least):
    assert estimate_tokens(text) >= least


def test_plain_english_counts_about_a_token_a_word():
    assert 10 <= estimate_tokens("We moved to the coast last year and like it there.") <= 15


@given(st.text(), st.integers(0, 50))
def test_clipping_keeps_a_start_that_fits(text, most):
    clipped = clip_to_tokens(text, most)
    assert text.startswith(clipped) and estimate_tokens(clipped) <= most
    assert (clipped == text) == (estimate_tokens(text) <= most)
