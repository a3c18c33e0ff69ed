import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.digests import positions
from topictree.service.store.digests import digest_text, document_keys

numbers = st.lists(st.integers(-5, 5) | st.integers(-(2**63), 2**63 - 1))


@given(numbers, numbers)
def test_positions_finds_exactly_what_is_there(wanted, among):
    found = positions(np.array(wanted, np.int64), np.array(among, np.int64))
    assert [among[place] if place >= 0 else None for place in found] == [
        number if number in among else None for number in wanted
    ]


def test_stored_keys_never_change():
    assert digest_text("") == 0x2D06800538D394C2
    assert document_keys("default", ["a/b"]).tolist() == [digest_text("default/a/b")]
