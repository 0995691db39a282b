from contextlib import suppress

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from spinpool.wire.packing import pack, unpack

SHAPES = array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)


@given(
    arrays(st.sampled_from([np.float64, np.float32, ">f8", np.int64, np.uint32, np.int8, np.bool_]), SHAPES)
    | arrays(np.int8, SHAPES, elements=st.sampled_from([0, 1]))
    | arrays(np.int8, SHAPES, elements=st.sampled_from([-1, 1]))
    | arrays(np.int8, SHAPES, elements=st.sampled_from([-1, 0, 1]))
)
def test_arrays_come_back_equal(array):
    for sent in (array, array.T):
        back = unpack(pack({"array": sent}))["array"]
        assert back.shape == sent.shape
        assert np.array_equal(back, sent, equal_nan=True)


def test_the_layout_is_the_documented_one():
    spins = msgpack.unpackb(pack(np.array([[1, -1, 1]], np.int8)))
    assert spins == msgpack.ExtType(4, bytes([2, 1, 0, 0, 0, 3, 0, 0, 0, 0b10100000]))
    assert msgpack.unpackb(pack(np.array(1.0))) == msgpack.ExtType(1, bytes.fromhex("00000000000000f03f"))


@given(st.integers(0, 7), st.binary(max_size=24))
def test_a_damaged_array_is_a_value_error(code, data):
    with suppress(ValueError):
        assert isinstance(unpack(msgpack.packb(msgpack.ExtType(code, data))), np.ndarray)


def test_bits_are_counted_over_the_whole_message():
    with pytest.raises(ValueError, match="more than 100"):
        unpack(pack([np.ones(60, np.int8)] * 2), most_bits=100)
