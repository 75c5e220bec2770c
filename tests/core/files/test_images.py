import os
import struct
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from dcod_core import Frame, InputError
from dcod_core.files.frames import write_frames
from dcod_core.files.images import open_images, read_frame
from dcod_core.files.ome import digest
from dcod_core.files.stated import StatedOptics
from tests.core.files import samples
from tests.core.files.samples import ANY_DEPTH, EIGHT_BIT, OPTICS, noise

CONTAINERS = ANY_DEPTH | EIGHT_BIT
LOSSLESS = [(name, np.uint8) for name in CONTAINERS] + [(name, np.uint16) for name in ANY_DEPTH]


@pytest.mark.parametrize(("name", "dtype"), LOSSLESS)
def test_the_same_picture_is_the_same_frame_in_every_lossless_container(tmp_path, name, dtype):
    grey = noise(dtype=dtype)
    CONTAINERS[name](tmp_path / name, grey)
    with open_images(tmp_path / name) as images:
        (frame,) = images
    assert (images.shape, images.optics) == (grey.shape, StatedOptics())
    np.testing.assert_array_equal(frame.counts, grey, strict=True)
    assert (frame.black_level, frame.white_level, frame.origin.sha256) == (0, None, digest(grey))


@pytest.mark.parametrize("dtype", ["int16", "uint32", "int64", "float32", "float64"])
def test_the_type_of_the_numbers_does_not_change_the_result(tmp_path, dtype):
    counts = samples.hologram_counts()
    tifffile.imwrite(tmp_path / "a.tif", counts.astype(dtype))
    result = samples.result_of(read_frame(tmp_path / "a.tif"))
    np.testing.assert_allclose(result.field, samples.result_of(Frame(counts=counts)).field, atol=1e-5)


@pytest.mark.parametrize("bits", [1, 4, 10, 12, 14])
def test_packed_depths(tmp_path, bits):
    counts = (noise() % 2**bits).astype(bool if bits == 1 else np.uint8 if bits < 8 else np.uint16)
    digits = counts[..., None].astype(int) >> np.arange(bits)[::-1] & 1
    strip = np.packbits(digits.reshape(len(counts), -1), axis=1)  # older imagecodecs can only unpack
    layout = {"shape": counts.shape, "dtype": counts.dtype, "bitspersample": bits}
    tifffile.imwrite(tmp_path / "a.tif", iter([strip.tobytes()]), photometric="minisblack", **layout)
    np.testing.assert_array_equal(read_frame(tmp_path / "a.tif").counts, counts)


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("name", ["plain.tif", "grey.png", "plain.npy"])
def test_colours_keep_their_order_and_depth_and_lose_alpha(tmp_path, name, channels):
    colours = noise((20, 30, channels))
    ANY_DEPTH[name](tmp_path / name, colours)
    np.testing.assert_array_equal(read_frame(tmp_path / name).counts, colours[..., :3])


@pytest.mark.parametrize("name", ["plain.tif", "grey.png", "plain.npy", "packed.npz", "old.mat", "new.mat"])
def test_the_name_of_a_file_does_not_matter(tmp_path, name):
    ANY_DEPTH[name](tmp_path / name, noise())
    odd = (tmp_path / name).rename(tmp_path / "Проба 細胞 (1) %d [µ].JPG")
    np.testing.assert_array_equal(read_frame(odd).counts, noise())


def test_a_jpeg_is_not_turned_by_its_exif(tmp_path):
    ramp = np.tile(np.linspace(0, 255, 48).astype(np.uint8), (32, 1))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(ramp).save(tmp_path / "a.jpg", quality=95, exif=exif)
    np.testing.assert_allclose(read_frame(tmp_path / "a.jpg").counts, ramp, atol=3)


@pytest.mark.parametrize("order", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_a_dng_gives_its_raw_mosaic(tmp_path, order):
    mosaic = noise((64, 96)) % 1024
    samples.save_dng(tmp_path / "a.dng", mosaic, order)
    frame = read_frame((tmp_path / "a.dng").rename(tmp_path / "снимок 1.DNG"))
    np.testing.assert_array_equal(frame.counts, mosaic)
    assert (frame.bayer, frame.black_level, frame.white_level) == (order, 64, 1023)


@pytest.mark.parametrize(
    ("shape", "bits", "rows", "stride", "black", "pixel_um"),
    [
        ((2464, 3280), 10, 2480, 4128, 64, 1.12),
        ((1944, 2592), 10, 1952, 3264, 16, 1.4),
        ((1520, 2028), 12, 1536, 3072, 256, None),
        ((480, 640), 10, 496, 832, 64, None),
    ],
)
def test_a_pi_jpeg_gives_its_raw_data(tmp_path, shape, bits, rows, stride, black, pixel_um):
    mosaic = noise(shape) % 2**bits
    (tmp_path / "a.jpg").write_bytes(samples.pi_jpeg_bytes(mosaic, bits=bits, rows=rows, stride=stride))
    with open_images(tmp_path / "a.jpg") as images:
        frame = images[0]
    assert np.array_equal(frame.counts, mosaic)
    assert (frame.bayer, frame.black_level, frame.white_level) == ("BGGR", black, 2**bits - 1)
    assert images.optics.pixel_um == pixel_um


def _one_page_at_a_time(path, pages):
    for page in pages:
        tifffile.imwrite(path, page, append=True)


STACKS = {
    "time.ome.tif": lambda path, pages: tifffile.imwrite(path, pages, metadata={"axes": "TYX"}),
    "imagej.tif": lambda path, pages: tifffile.imwrite(path, pages, imagej=True, metadata={"axes": "ZYX"}),
    "imagej-long.tif": lambda path, pages: tifffile.imwrite(
        path, pages, imagej=True, truncate=True, byteorder=">"
    ),
    "plain.tif": lambda path, pages: tifffile.imwrite(path, pages, metadata=None, compression="zlib"),
    "appended.tif": _one_page_at_a_time,
    "a.npy": np.save,
    "a.npz": lambda path, pages: np.savez(path, pages),
    "old.mat": lambda path, pages: scipy.io.savemat(path, {"frames": np.moveaxis(pages, 0, -1)}),
    "new.mat": lambda path, pages: samples.save_matlab_hdf5(path, frames=np.moveaxis(pages, 0, -1)),
    "a.avi": samples.save_video,
    "a.mkv": samples.save_video,
}


@pytest.mark.parametrize("name", STACKS)
def test_every_page_of_a_stack_is_a_time_point(tmp_path, name):
    pages = np.stack([np.full((48, 64), 1000 * number, np.uint16) for number in range(1, 6)])
    STACKS[name](tmp_path / name, pages)
    with open_images(tmp_path / name) as images:
        assert (len(images), images.shape, images.are_heights) == (5, (48, 64), False)
        assert [frame.counts.mean() for frame in images] == [1000, 2000, 3000, 4000, 5000]
        order = [3, 0, 4, 4, 1, 2] * 3
        with ThreadPoolExecutor(4) as pool:
            frames = list(pool.map(images.__getitem__, order))
    assert [(frame.origin.page, frame.counts.mean() // 1000 - 1) for frame in frames] == [
        (n, n) for n in order
    ]


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v"), ("a.mov", "mp4v")])
def test_a_colour_video_keeps_its_order_of_frames_and_colours(tmp_path, name, codec):
    frames = [np.full((48, 64, 3), (20 + 10 * number, 100, 200), np.uint8) for number in range(14)]
    samples.save_video(tmp_path / name, frames, codec)
    with open_images((tmp_path / name).rename(tmp_path / f"видео %d {name.upper()}")) as images:
        np.testing.assert_allclose([frame.counts for frame in images], frames, atol=5)


def test_ome_says_when_pages_are_heights(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", noise((5, 20, 30)), metadata={"axes": "ZYX"})
    with open_images(tmp_path / "a.ome.tif") as images:
        assert images.are_heights


@pytest.mark.parametrize("name", ["time.ome.tif", "imagej.tif", "shaped.tif"])
@pytest.mark.parametrize("kept", [[3], [2, 3]])
def test_pages_split_from_a_stack_open_though_they_still_carry_its_description(tmp_path, name, kept):
    pages = noise((5, 20, 30))
    STACKS.get(name, tifffile.imwrite)(tmp_path / name, pages)
    description = tifffile.tiffcomment(tmp_path / name)
    with tifffile.TiffWriter(tmp_path / "part.tif") as tiff:
        for page in kept:
            tiff.write(pages[page], description=description, metadata=None)
    with open_images(tmp_path / "part.tif") as images:
        np.testing.assert_array_equal([frame.counts for frame in images], pages[kept])


def test_one_file_of_an_ome_set_gives_its_own_pages(tmp_path):
    plane = '<TiffData FirstT="{0}" PlaneCount="1"><UUID FileName="{0}.ome.tif">urn:{0}</UUID></TiffData>'
    for time in range(2):
        description = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:{time}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" '
            'SizeX="53" SizeY="37" SizeC="1" SizeZ="1" SizeT="2" PhysicalSizeX="2.2">'
            f"{plane.format(0)}{plane.format(1)}</Pixels></Image></OME>"
        )
        tifffile.imwrite(
            tmp_path / f"{time}.ome.tif", noise(seed=time), description=description, metadata=None
        )
    with open_images(tmp_path / "1.ome.tif") as images:
        np.testing.assert_array_equal([frame.counts for frame in images], [noise(seed=1)])
        assert images.optics.pixel_um == 2.2


def test_a_thumbnail_is_not_a_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(noise((8, 8, 3), np.uint8), subfiletype=1, metadata=None)
        tiff.write(noise(), metadata=None)
    with open_images(tmp_path / "a.tif") as images:
        np.testing.assert_array_equal([frame.counts for frame in images], [noise()])


@pytest.mark.parametrize("name", ["time.ome.tif", "imagej-long.tif", "a.npy", "new.mat"])
def test_a_stack_is_not_read_whole(tmp_path, name):
    pages = np.ones((200, 128, 256), np.uint16)
    STACKS[name](tmp_path / name, pages)
    read_frame(tmp_path / name)  # imports are not counted
    tracemalloc.start()
    read_frame(tmp_path / name, 150)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pages.nbytes / 10


@pytest.mark.parametrize(
    ("options", "pixel_um"),
    [
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        ({"resolution": (28.35, 28.35), "resolutionunit": "CENTIMETER"}, None),
        ({"resolution": (118.11, 118.11), "resolutionunit": "CENTIMETER"}, None),
        ({"resolution": (6250, 6250), "resolutionunit": "CENTIMETER"}, 1.6),
        ({"resolution": (6250, 5000), "resolutionunit": "CENTIMETER"}, None),
        ({"imagej": True, "resolution": (0.625, 0.625), "metadata": {"unit": "micron"}}, 1.6),
        ({"imagej": True, "resolution": (1 / 1.12, 1 / 1.12), "metadata": {"unit": "\\u00B5m"}}, 1.12),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (118.11, 118.11), "metadata": {"unit": "cm"}}, None),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 1.6, "PhysicalSizeY": 1.6}}, 1.6),
        ({"ome": True, "metadata": {"PhysicalSizeX": 1600, "PhysicalSizeXUnit": "nm"}}, 1.6),
        ({"ome": True, "metadata": {"PhysicalSizeX": 25400 / 72}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 25400 / 300}}, None),
    ],
)
def test_a_pixel_size_is_taken_from_the_file_but_a_print_resolution_is_not(tmp_path, options, pixel_um):
    tifffile.imwrite(tmp_path / "a.tif", noise(), **options)
    with open_images(tmp_path / "a.tif") as images:
        assert images.optics == StatedOptics(pixel_um=pixel_um)


def test_a_wavelength_is_taken_from_ome(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(), metadata={"Channel": {"ExcitationWavelength": 638}})
    with open_images(tmp_path / "a.ome.tif") as images:
        assert (images.optics.wavelength_um, images.optics.missing) == (0.638, ["pixel size"])


def test_variables_state_optics_only_if_their_names_give_the_unit(tmp_path):
    variables = {"hologram": noise(), "dark": noise(seed=1), "wavelength_um": 0.5, "pixel": 2e-6}
    np.savez(tmp_path / "a.npz", **variables)
    scipy.io.savemat(tmp_path / "old.mat", variables)
    samples.save_matlab_hdf5(tmp_path / "new.mat", **variables)
    for path in tmp_path.iterdir():
        with open_images(path) as images:
            assert images.optics == StatedOptics(wavelength_um=0.5)
            np.testing.assert_array_equal(images[0].counts, noise())


@given(
    counts=arrays.arrays(
        st.sampled_from(["uint8", "uint16", "int32", "float32", "float64"]),
        st.tuples(st.integers(1, 4), st.integers(1, 9), st.integers(1, 9)),
    ),
    exposure_ms=st.none() | st.floats(1e-3, 1e5),
    bayer=st.sampled_from([None, "RGGB", "GBRG"]),
    are_heights=st.booleans(),
)
def test_frames_come_back_as_they_were_written(tmp_path_factory, counts, exposure_ms, bayer, are_heights):
    path = tmp_path_factory.mktemp("frames") / "a.ome.tif"
    facts = {"exposure_ms": exposure_ms, "bayer": bayer, "black_level": 64, "white_level": 1023, "gain": 2.5}
    facts |= {"position_um": (1.5, -2, 3), "taken_at": datetime(2024, 5, 6, 7, 8, 9, 10, UTC)}
    distances_um = tuple(100.5 + n for n in range(len(counts))) if are_heights else ()
    write_frames([Frame(counts=page, **facts) for page in counts], path, OPTICS, distances_um=distances_um)
    with open_images(path) as images:
        assert (images.optics.complete(), images.distances_um) == (OPTICS, distances_um)
        for frame, page in zip(images, counts, strict=True):
            np.testing.assert_array_equal(frame.counts, page, strict=True)
            assert {name: getattr(frame, name) for name in facts} == facts


def _refusal(path):
    with pytest.raises(InputError) as caught, open_images(path) as images:
        list(images)
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("share", [0.3, 0.8])
@pytest.mark.parametrize("name", [*CONTAINERS, "a.jpg", "a.dng"])
def test_a_cut_off_file_is_refused(tmp_path, name, share, capfd):
    path, grey = tmp_path / name, noise((128, 160), np.uint8)
    if name == "a.dng":
        samples.save_dng(path, noise((128, 160)))
    else:
        CONTAINERS.get(name, EIGHT_BIT["grey.bmp"])(path, grey)
    os.truncate(path, int(path.stat().st_size * share))
    assert "cut off" in _refusal(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", STACKS)
def test_a_cut_off_stack_gives_only_whole_pages_and_does_not_pass_for_a_shorter_one(tmp_path, name):
    pages, rescued = noise((9, 48, 64)), []
    STACKS[name](tmp_path / name, pages)
    os.truncate(tmp_path / name, int((tmp_path / name).stat().st_size * 0.6))
    with pytest.raises(InputError, match="cut off"), open_images(tmp_path / name) as images:
        for frame in images:
            rescued.append(frame.counts)
    assert all(map(np.array_equal, rescued, pages))


def test_a_pi_jpeg_whose_raw_data_is_cut_off_does_not_fall_back_on_the_picture(tmp_path):
    content = samples.pi_jpeg_bytes(noise((480, 640)) % 1024, bits=10, rows=496, stride=832)
    (tmp_path / "a.jpg").write_bytes(content[:-1000])
    assert "cut off" in _refusal(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no file"),
        (lambda path: path.mkdir(), "folder"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("x,y\n1,2\n"), "not an image"),
        (lambda path: path.write_bytes(b"%PDF-1.7" + bytes(99)), "not an image"),
        (lambda path: np.save(path, np.ones((9, 9), complex)), "complex"),
        (lambda path: np.save(path, np.arange(9)), "neither an image nor a stack"),
        (lambda path: np.save(path, np.full((9, 9), "a")), "not numbers"),
        (lambda path: np.save(path, np.full((9, 9), None)), "Python objects"),
        (lambda path: scipy.io.savemat(path, {"a": noise(), "b": noise()}), "several arrays (a, b)"),
        (lambda path: scipy.io.savemat(path, {"a": noise() * 1j}), "complex"),
        (lambda path: scipy.io.savemat(path, {"a": "text"}), "no array"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_the_cause(tmp_path, make, cause):
    make(tmp_path / "a.npy")
    assert cause in _refusal(tmp_path / "a.npy")


def _huge_tiff(path):
    tifffile.imwrite(path, noise(), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages.first.tags[name].overwrite(60_000)


def _huge_png(path):
    content = imagecodecs.png_encode(noise())
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def _huge_jpeg(path, side=60_000):
    content = imagecodecs.jpeg_encode(noise(dtype=np.uint8))
    path.write_bytes(content.replace(struct.pack(">HH", 37, 53), struct.pack(">HH", side, side), 1))


def _huge_npy(path):
    np.lib.format.open_memmap(path, "w+", np.uint8, (16_000, 16_000))


@pytest.mark.filterwarnings("error")
def test_a_jpeg_of_200_megapixels_is_within_the_limit(tmp_path):
    _huge_jpeg(tmp_path / "a", side=14_200)
    with open_images(tmp_path / "a") as images:
        assert len(images) == 1


@pytest.mark.parametrize("make", [_huge_tiff, _huge_png, _huge_jpeg, _huge_npy])
def test_too_many_pixels_are_refused_before_decoding(tmp_path, make):
    make(tmp_path / "a")
    with pytest.raises(InputError, match="limit is 250 megapixels"):
        open_images(tmp_path / "a")
