"""Video as a time series, through the FFmpeg in OpenCV."""

import os
import re
from contextlib import ExitStack
from pathlib import Path

import cv2

from dcod_core.errors import InputError
from dcod_core.files.readers.base import MAX_PAGES, Pages, check_size
from dcod_core.frame import Frame

# FFmpeg would print its own account of a damaged file beside ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
# The half frame at the end of a cut-off file would be decoded as if it were whole.
os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "fflags;+discardcorrupt")

_SILENT = 0
_GREY_16_BIT = b"Y1\0\x10"


class _Video:
    """Frames are reached by decoding forwards, since seeking by time can land on the wrong one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.capture = _open(path)
        self._next = 0

    def frame(self, number: int) -> Frame:
        if number < self._next:
            self.close()
            self.capture, self._next = _open(self._path), 0
        while self._next <= number and self.capture.grab():
            self._next += 1
        decoded, counts = self.capture.retrieve() if self._next > number else (False, None)
        if not decoded or counts is None:
            raise InputError(f"{self._path} is damaged or cut off before frame {number + 1:,}.")
        return Frame(counts=counts[..., ::-1] if counts.ndim == 3 else counts)

    def close(self) -> None:
        self.capture.release()


def read(path: Path, resources: ExitStack) -> Pages:
    video = _Video(path)
    resources.callback(video.close)
    rows, columns, count = (
        int(video.capture.get(name))
        for name in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_COUNT)
    )
    check_size(path, (rows, columns))
    with path.open("rb") as file:
        head = file.read(256)
    # Matroska and a bare H.264 stream do not say how many frames they have; OpenCV guesses from the length.
    if head.startswith(b"\x1aE\xdf\xa3") or count <= 0:
        count = _count(path, decode=False)
        segment = re.search(rb"\x18S\x80g\x01(\0.{6})", head, re.DOTALL)  # Matroska's, with its size
        if segment and segment.end() + int.from_bytes(segment[1]) > path.stat().st_size:
            count += 1  # the whole frames can be rescued, and the one after them reports the loss
    elif not _has_frame(path, count - 1) and _count(path, decode=False) == count:
        count = _count(path, decode=True)  # a trimmed MP4 is whole, but counts frames that it hides
    return Pages(shape=(rows, columns), count=count, frame=video.frame)


def _open(path: Path) -> cv2.VideoCapture:
    # A Raspberry Pi's OpenCV, before 4.12, keeps this function at the top.
    getattr(cv2.utils, "logging", cv2).setLogLevel(_SILENT)
    # FFmpeg cannot take an absolute path for a protocol. encode() refuses a name that crashes OpenCV.
    capture = cv2.VideoCapture(str(path.resolve()).encode().decode(), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(
            f"{path} is cut off, or is a video that cannot be decoded: convert it to AVI or MP4."
        )
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
    if capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == int.from_bytes(_GREY_16_BIT, "little"):
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # which would keep only 8 bits
    return capture


def _has_frame(path: Path, number: int) -> bool:
    capture = _open(path)
    found = capture.set(cv2.CAP_PROP_POS_FRAMES, number) and capture.grab()
    capture.release()
    return found


def _count(path: Path, *, decode: bool) -> int:
    capture = _open(path)
    if not decode:
        capture.set(cv2.CAP_PROP_FORMAT, -1)
    count = 0
    while count <= MAX_PAGES and capture.grab():
        count += 1
    capture.release()
    return count
