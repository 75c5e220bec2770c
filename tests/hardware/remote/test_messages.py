import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core.frame import Frame
from dcod_hardware.remote.messages import ExactFrame, JpegFrame, decode, encode

sides = st.integers(2, 40)


@given(sides, sides, st.sampled_from([(), (3,)]), st.sampled_from(["u1", "u2", "i4", "f4", "f8"]))
def test_a_capture_crosses_bit_for_bit(rows, columns, colours, dtype):
    counts = (np.random.default_rng(rows).random((rows, columns + 3, *colours)) * 255).astype(dtype)[:, 3:]
    frame = decode(encode(ExactFrame.of(Frame(counts=counts, black_level=64, gain=1.5))), ExactFrame).frame()
    assert (
        frame.counts.dtype == dtype and np.array_equal(frame.counts, counts) and frame.counts.flags.writeable
    )
    assert (frame.black_level, frame.gain) == (64, 1.5)


@given(sides, sides, st.sampled_from(["grey", "rgb", "bayer"]))
def test_a_preview_keeps_each_colours_level(rows, columns, kind):
    y, x = np.mgrid[:rows, :columns]
    counts = 100 + 3 * x + 5 * y + (600 * ((x + y) % 2) if kind == "bayer" else 0)
    counts = np.dstack([counts, counts + 500, counts + 90]) if kind == "rgb" else counts
    sent = Frame(counts=counts.astype(np.uint16), bayer="BGGR" if kind == "bayer" else None)
    received = decode(encode(JpegFrame.of(sent)), JpegFrame).frame()
    assert received.bayer == sent.bayer and abs(received.counts - counts).mean() < 0.02 * counts.max()


@pytest.mark.parametrize("change", [{"dtype": "|O8"}, {"counts": b"short"}, {"extra": 1}])
def test_a_frame_that_is_not_plain_numbers_is_refused(change):
    fields = decode(encode(ExactFrame.of(Frame(counts=np.zeros((4, 4), np.uint16)))), dict)
    with pytest.raises(ValueError):
        decode(encode(fields | change), ExactFrame).frame()
