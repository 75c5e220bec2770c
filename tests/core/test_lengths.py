import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcod_core import InputError
from dcod_core.lengths import format_length, parse_length_um


@pytest.mark.parametrize(
    "text",
    [
        *("532nm", "532 nm", " 532  NM\n", "0.532µm", "0.532μm", "0,532 um", ".532um", "532,0 nm", "+532 nm"),
        *("5.32e-7 m", "5,32E-4mm", "532\u00a0nm", "532\u202fnm", "532\tnm", "５３２ｎｍ", "0.532 microns"),
        *("532 nanometres", "0.532 micrometer", "0.0000532 cm"),
    ],
)
def test_every_spelling_gives_the_very_same_number(text):
    assert parse_length_um(text, "wavelength") == 0.532


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("532", "no unit"),
        ("532 px", "unknown unit"),
        ("1,065 um", "write 1065 um or 1.065 um"),
        ("1" * 10_000 + "nm", "too long"),
        *((text, "not a length") for text in ("", "nm", "nan nm", "1.2.3 mm", "1e999 m", "10² um", "1 2 mm")),
    ],
    ids=lambda value: value[:12],
)
def test_a_length_that_cannot_be_meant_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=f"^The pixel size .*{cause}"):
        parse_length_um(text, "pixel size")


@pytest.mark.parametrize(
    ("length_um", "text"),
    [
        (0.532, "532 nm"),
        (238.04, "238 µm"),
        (1000, "1000 µm"),
        (22300, "22.3 mm"),
        (0, "0 µm"),
        (-1.5, "-1.5 µm"),
    ],
)
def test_a_length_is_shown_in_a_unit_that_suits_it(length_um, text):
    assert format_length(length_um) == text


@given(st.floats(1e-4, 1e9), st.sampled_from([1, -1]))
def test_what_is_shown_reads_back(size_um, sign):
    assert parse_length_um(format_length(sign * size_um, digits=17), "distance") == sign * size_um


@settings(max_examples=400)
@given(st.text() | st.text("0123456789.,+-e nmuµc²½", max_size=10))
def test_any_text_is_a_finite_length_or_is_refused(text):
    try:
        assert math.isfinite(parse_length_um(text, "distance"))
    except InputError as error:
        assert "distance" in str(error)
        assert "\n" not in str(error)
