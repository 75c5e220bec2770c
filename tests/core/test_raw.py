import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcod_core import raw
from dcod_core.errors import InputError
from dcod_core.frame import Frame, Region

ORDERS = ("RGGB", "GRBG", "GBRG", "BGGR")
LEVELS = {"R": 800, "G": 200, "B": 100}
orders, sides = st.sampled_from(ORDERS), st.integers(4, 21)


def padded(hex_bytes):
    return np.frombuffer(bytes.fromhex(hex_bytes).ljust(32, b"\xff") * 2, np.uint8).reshape(2, 32)


def mosaic(order, rows=6, columns=8):
    cell = np.reshape([LEVELS[letter] for letter in order], (2, 2)).astype(np.uint16)
    return Frame(counts=np.tile(cell, (rows, columns))[:rows, :columns], bayer=order, pixel_um=2.0)


def assert_colours_are_where_the_order_says(frame):
    for colour, level in LEVELS.items():
        for lattice in raw.sites(frame.bayer, colour):
            assert (frame.counts[lattice] == level).all()


def test_packed_rows_put_the_first_pixel_in_the_lowest_bits():
    assert raw.unpack(padded("12345678E4"), 4, 10).tolist() == [[72, 209, 346, 483]] * 2
    assert raw.unpack(padded("1234BA"), 2, 12).tolist() == [[298, 843]] * 2


@given(st.sampled_from([10, 12]), st.integers(1, 40), st.integers(0, 9), st.integers(0, 99))
def test_packing_round_trips(bits, width, padding, seed):
    low_bits, group = bits - 8, {10: 4, 12: 2}[bits]
    counts = np.random.default_rng(seed).integers(2**bits, size=(3, -(-width // group), group))
    low = sum(counts[..., i : i + 1] % 2**low_bits << i * low_bits for i in range(group))
    rows = np.pad(np.dstack([counts >> low_bits, low]).reshape(3, -1), [(0, 0), (0, padding)]).astype(
        np.uint8
    )
    decoded = raw.decode(rows, raw.parse_format(f"SBGGR{bits}_CSI2P"), width, bits)
    assert np.array_equal(decoded, counts.reshape(3, -1)[:, :width])


@pytest.mark.parametrize(
    ("name", "hex_bytes", "bits", "expected"),
    [
        ("SBGGR16", "0010c0ff", 10, [64, 1023]),
        ("R16", "0010f0ff", 12, [256, 4095]),
        ("SBGGR10", "4000ff03", 10, [64, 1023]),
        ("R8", "10ff", 8, [16, 255]),
    ],
)
def test_words_are_read_as_the_granted_format_says(name, hex_bytes, bits, expected):
    assert raw.decode(padded(hex_bytes), raw.parse_format(name), 2, bits).tolist() == [expected] * 2


@pytest.mark.parametrize("name", ["BGGR_PISP_COMP1", "MONO_PISP_COMP1", "YUV420", "RGB888", ""])
def test_other_formats_are_never_read_as_pixels(name):
    with pytest.raises(InputError, match="compressed" if "COMP" in name else "not one"):
        raw.parse_format(name)


def test_a_short_row_is_refused():
    with pytest.raises(InputError, match="too short for 28 pixels"):
        raw.unpack(padded(""), 28, 10)


def test_the_order_after_flips_and_a_crop():
    frame = mosaic("RGGB")
    assert raw.flip(frame, left_right=True).bayer == "GRBG"
    assert raw.flip(frame, top_bottom=True).bayer == "GBRG"
    assert raw.flip(frame, left_right=True, top_bottom=True).bayer == "BGGR"
    assert raw.crop(frame, Region(1, 0, 7, 6)).bayer == "GRBG"


@given(
    orders,
    sides,
    sides,
    st.booleans(),
    st.booleans(),
    st.integers(0, 2),
    st.integers(0, 2),
    st.integers(1, 4),
)
def test_colours_keep_their_names(order, rows, columns, left_right, top_bottom, x, y, step):
    frame = raw.flip(mosaic(order, rows, columns), left_right=left_right, top_bottom=top_bottom)
    assert_colours_are_where_the_order_says(frame)
    frame = raw.crop(frame, Region(x, y, columns - x, rows - y))
    assert_colours_are_where_the_order_says(frame)
    assert_colours_are_where_the_order_says(raw.thin(frame, step))
    assert raw.thin(frame, step).pixel_um == 2 * step


@given(orders, sides, sides, st.sampled_from("RGB"))
def test_a_colour_is_free_of_the_others_up_to_the_edges(order, rows, columns, colour):
    image = raw.demosaic(mosaic(order, rows, columns).counts, order, colour)
    assert image.dtype == np.float32 and image.shape == (rows, columns)
    assert np.allclose(image, LEVELS[colour])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("colour", "RGB")
def test_fringes_keep_their_place_and_contrast(order, colour):
    y, x = np.mgrid[:40, :50]
    fringes = np.cos(2 * np.pi * (0.1 * x + 0.05 * y)).astype(np.float32)
    measured = raw.measured_mask(fringes.shape, order, colour)
    image = raw.demosaic(np.where(measured, fringes, 99), order, colour)
    assert np.array_equal(image[measured], fringes[measured])
    # Linear interpolation would be 0.12 out for green, and 0.23 for red and blue.
    assert abs(image - fringes)[4:-4, 4:-4].max() < (0.03 if colour == "G" else 0.06)


def test_the_wavelength_chooses_the_colour():
    assert [raw.colour_for(um) for um in (0.405, 0.45, 0.505, 0.532, 0.633, 0.85)] == list("BBGGRR")
