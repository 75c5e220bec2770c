import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dcod_core.tiling import lay_tiles


@given(st.integers(1, 500), st.integers(1, 500), st.integers(2, 16))
def test_cores_cover_the_frame_once_and_weights_sum_to_one(rows, columns, halo_px):
    covered, weights = np.zeros((2, rows, columns))
    tiles = lay_tiles((rows, columns), 100, halo_px)
    for tile in tiles:
        covered[tile.core.slices] += 1
        weights[tile.extent.slices] += tile.weight(halo_px // 2)
    assert (covered == 1).all()
    np.testing.assert_allclose(weights, 1, atol=1e-6)
    (size,) = {tile.extent[2:] for tile in tiles}
    assert max(size) <= 100
