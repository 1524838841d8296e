import json
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.exports.json_values import json_values

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


class Trickle(StringIO):
    def read(self, size):
        return super().read(min(size, 3))


def values(text):
    return [value for _, value in json_values(Trickle(text))]


@given(st.lists(st.fixed_dictionaries({"value": JSON}), max_size=3))
def test_values_do_not_depend_on_where_reads_end(items):
    assert values(json.dumps(items, indent=1)) == values("\n".join(map(json.dumps, items))) == items


def test_the_first_value_comes_before_the_file_is_read():
    stream = StringIO("[" + '{"a": 1},' * 1_000_000 + "{}]")
    assert next(json_values(stream)) == (1, {"a": 1})
    assert stream.tell() < 2_000_000


def test_half_a_surrogate_pair_is_replaced_and_the_rest_kept():
    assert values(r'{"a": "\ud83d \udc1d \ud83d\udc1d \u0000 \\ud83d"}') == [{"a": "\ufffd \ufffd 🐝 \0 \\ud83d"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{},\n {"a": oops}]', "line 2, column 8: expecting value"),
        ("[{}\n{}]", "line 2, column 1: expecting ','"),
        ('[{"a": "cut', "line 1, column 12: the file ends too early"),
        ("[{},", "ends too early"),
        ("[{}", "ends too early"),
        ("[{}] []", "more follows"),
    ],
)
def test_broken_json_names_its_place(text, message):
    with pytest.raises(FormatError, match=message):
        values(text)


def test_endless_nesting_is_refused():
    with pytest.raises(FormatError, match="nested too deeply"):
        list(json_values(StringIO("[" * 200_000)))


def test_a_value_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "JSON_VALUE_CHARS", 50)
    with pytest.raises(FormatError, match="over 50 characters"):
        values(json.dumps([{"a": "x" * 60}]))
