"""Small pictures, and files of them in the formats that people bring."""

import struct

import cv2
import h5py
import imagecodecs
import numpy as np
import scipy.io
import tifffile
from PIL import Image

from dcod_core import Frame, Optics, Recipe, Run, prepare
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=150)
FLAGS = ["--wavelength", "532nm", "--pixel", "1.12um", "--distance", "150um"]
BACKPROP = Recipe(method="backprop")


def noise(shape=(37, 53), dtype=np.uint16, seed=0):
    top = np.iinfo(dtype).max if np.dtype(dtype).kind in "iu" else 1000
    return np.random.default_rng(seed).integers(1, top, shape).astype(dtype)


def hologram_counts(seed=0, shape=(64, 80), dtype=np.uint16, optics=OPTICS):
    counts = simulate("beads", optics, shape, seed=seed).frame.counts.astype(float)
    return np.round(counts / counts.max() * (240 if dtype == np.uint8 else 4000)).astype(dtype)


def result_of(frame=None, optics=OPTICS, background=None):
    frame = frame or Frame(counts=hologram_counts())
    return Run(prepare(frame, optics, background=background), BACKPROP).finish()


def save_matlab_hdf5(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            array = np.atleast_2d(value)
            kind = {"float64": "double", "float32": "single"}.get(array.dtype.name, array.dtype.name)
            file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_video(path, frames, codec="FFV1"):
    rows, columns = frames[0].shape[:2]
    depth = cv2.CV_16U if frames[0].dtype == np.uint16 else cv2.CV_8U
    options = [cv2.VIDEOWRITER_PROP_DEPTH, depth, cv2.VIDEOWRITER_PROP_IS_COLOR, int(frames[0].ndim == 3)]
    fourcc = cv2.VideoWriter.fourcc(*codec)
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, fourcc, 10, (columns, rows), options)
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]) if frame.ndim == 3 else frame)
    writer.release()


def save_dng(path, mosaic, order="GRBG", black=64, white=1023):
    tags = [
        ("DNGVersion", "B", 4, (1, 4, 0, 0)),
        ("Make", "s", 0, "Test"),
        ("Model", "s", 0, "Sensor"),
        ("CFARepeatPatternDim", "H", 2, (2, 2)),
        ("CFAPattern", "B", 4, tuple("RGB".index(colour) for colour in order)),
        ("BlackLevel", "H", 1, black),
        ("WhiteLevel", "H", 1, white),
    ]
    tags = [(33422 if name == "CFAPattern" else name, *rest, True) for name, *rest in tags]
    tifffile.imwrite(path, mosaic, photometric="cfa", subfiletype=0, metadata=None, extratags=tags)


def pi_jpeg_bytes(mosaic, *, bits, rows, stride, order=2):
    """A JPEG, then a header of 32768 bytes, then rows packed as the sensor sends them."""
    height, width = mosaic.shape
    groups = mosaic.reshape(height, -1, 4 if bits == 10 else 2)
    low = sum((groups[..., n] % 2 ** (bits - 8)) << (n * (bits - 8)) for n in range(groups.shape[2]))
    packed = np.dstack([groups >> (bits - 8), low]).reshape(height, -1)
    data = np.full((rows, stride), 255, np.uint8)
    data[:height, : packed.shape[1]] = packed
    header = struct.pack("<4s204xHH32xB", b"BRCM", width, height, order).ljust(32768, b"\0")
    return imagecodecs.jpeg_encode(noise((16, 16, 3), np.uint8)) + header + data.tobytes()


def _colour(grey, alpha=False):
    return np.dstack([grey] * 3 + [np.full_like(grey, 200)] * alpha)


def _tiff(**options):
    return lambda path, grey: tifffile.imwrite(path, grey, **options)


def _png(change):
    return lambda path, grey: path.write_bytes(imagecodecs.png_encode(change(grey)))


def _shuffled_palette(path, grey):
    greys = np.random.default_rng(0).permutation(256).astype(np.uint8)
    picture = Image.fromarray(np.argsort(greys).astype(np.uint8)[grey])
    picture.putpalette(np.repeat(greys, 3).tobytes())
    picture.save(path)


# A file name, and a function that saves a grey picture of 8 or 16 bits under it with no loss.
ANY_DEPTH = {
    "plain.tif": _tiff(),
    "big-endian.tif": _tiff(byteorder=">"),
    "big.btf": _tiff(bigtiff=True),
    "lzw.tif": _tiff(compression="lzw", predictor=True, rowsperstrip=8),
    "deflate.tif": _tiff(compression="zlib", tile=(16, 16)),
    "packbits.tif": _tiff(compression="packbits"),
    "zstd.tif": _tiff(compression="zstd"),
    "ome.ome.tif": _tiff(),
    "imagej.tif": _tiff(imagej=True),
    "inverted.tif": lambda path, grey: tifffile.imwrite(path, ~grey, photometric="miniswhite"),
    "rgb.tif": lambda path, grey: tifffile.imwrite(path, _colour(grey)),
    "rgba.tif": lambda path, grey: tifffile.imwrite(path, _colour(grey, alpha=True)),
    "planar.tif": lambda path, grey: tifffile.imwrite(path, np.stack([grey] * 3), photometric="rgb"),
    "opencv.tif": lambda path, grey: cv2.imwrite(str(path), grey),
    "pillow.tif": lambda path, grey: Image.fromarray(grey).save(path, dpi=(72, 72)),
    "grey.png": _png(lambda grey: grey),
    "rgb.png": _png(_colour),
    "rgba.png": _png(lambda grey: _colour(grey, alpha=True)),
    "grey-alpha.png": _png(lambda grey: np.dstack([grey, np.full_like(grey, 9)])),
    "plain.npy": np.save,
    "fortran.npy": lambda path, grey: np.save(path, np.asfortranarray(grey, grey.dtype.newbyteorder(">"))),
    "padded.npy": lambda path, grey: np.save(path, grey[None, :, :, None]),
    "packed.npz": lambda path, grey: np.savez_compressed(path, image=grey, note="text", times=np.arange(9)),
    "old.mat": lambda path, grey: scipy.io.savemat(path, {"I": grey, "z": 3.0}, do_compression=True),
    "new.mat": lambda path, grey: save_matlab_hdf5(path, I=grey, z=3.0),
}
EIGHT_BIT = {
    "grey.bmp": lambda path, grey: Image.fromarray(grey).save(path),
    "rgb.bmp": lambda path, grey: Image.fromarray(_colour(grey)).save(path),
    "palette.bmp": _shuffled_palette,
    "palette.png": _shuffled_palette,
    "palette.tif": _shuffled_palette,
}
