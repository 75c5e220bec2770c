"""What the server and its clients send each other, as MessagePack. Every field has a fixed, checked type."""

import math
from datetime import datetime
from typing import Annotated, Literal, Self, TypeVar

import cv2
import msgspec
import numpy as np
from msgspec import Meta, Struct

from dcod_core.frame import BayerOrder, Frame, Region
from dcod_core.optics import Optics
from dcod_hardware.lengths import Length
from dcod_hardware.protocols import CameraInfo, Exposure, Levels, Position, Preview
from dcod_hardware.stages.settings import Limits

VERSION = 1
CLIENT_HEADER = "Dcod-Client"
HEARTBEAT_S = 4.0  # a silent peer is pinged after this long, and given half as long again to answer
MAX_REQUEST_BYTES = 4096
MAX_REPLY_BYTES = 2**30

_JPEG_QUALITY = 90
_Side = Annotated[int, Meta(ge=1, le=65535)]
T = TypeVar("T")


class MalformedError(ValueError):
    """The bytes are not the message that was expected."""


def encode(message: object) -> bytes:
    return msgspec.msgpack.encode(message, enc_hook=float)


def decode(content: bytes | bytearray, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(content, type=kind, dec_hook=lambda _, number: Length(number))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise MalformedError(str(error)) from error


class Message(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Description(Message, frozen=True, kw_only=True, tag=True):
    """The server's greeting."""

    client: str  # names this connection in its requests
    opening: str  # changes whenever the server opens its devices afresh
    optics: Optics
    camera: CameraInfo
    exposure: Exposure
    limits: Limits | None  # None if there is no stage
    has_light: bool


class Refusal(Message, frozen=True, tag=True):
    kind: Literal["limit", "stopped", "device"]
    text: str


class CaptureRequest(Message, frozen=True):
    exposure: Exposure
    lit: bool  # the client believes that the light is on


class PreviewRequest(Message, frozen=True):
    exposure: Exposure
    region: Region | None
    after: int  # the number of the last preview that the client has


class StagePosition(Message, frozen=True):
    position_um: Position


class LightRequest(Message, frozen=True):
    on: bool


class FrameFacts(Message, frozen=True, kw_only=True):
    shape: tuple[_Side, ...]
    black_level: float
    white_level: float | None
    bayer: BayerOrder | None
    pixel_um: float | None
    exposure_ms: float | None
    gain: float | None
    taken_at: datetime | None

    @classmethod
    def of(cls, frame: Frame) -> Self:
        facts = {name: getattr(frame, name) for name in cls.__struct_fields__[1:]}
        return cls(shape=frame.counts.shape, **facts)

    def frame(self, counts: np.ndarray) -> Frame:
        facts = {name: getattr(self, name) for name in self.__struct_fields__[1:]}
        return Frame(counts=counts.reshape(self.shape), **facts)


class ExactFrame(Message, frozen=True):
    facts: FrameFacts
    dtype: Annotated[str, Meta(pattern=r"\A[<|][uif][1248]\Z")]
    counts: memoryview

    @classmethod
    def of(cls, frame: Frame) -> Self:
        return cls(
            FrameFacts.of(frame), frame.counts.dtype.str, np.ascontiguousarray(frame.counts).data.cast("B")
        )

    def frame(self) -> Frame:
        return self.facts.frame(np.frombuffer(self.counts, self.dtype).copy())


class JpegFrame(Message, frozen=True):
    """The colours are stacked as grey pictures, since JPEG would smear a mosaic and thin out RGB."""

    facts: FrameFacts
    lowest: float
    count_per_level: float
    jpeg: bytes

    @classmethod
    def of(cls, frame: Frame) -> Self:
        counts = np.nan_to_num(frame.counts.astype(np.float32), copy=False, posinf=0, neginf=0)
        lowest = float(counts.min())
        count_per_level = (float(counts.max()) - lowest) / 255 or 1.0
        levels = cv2.convertScaleAbs(counts, alpha=1 / count_per_level, beta=-lowest / count_per_level)
        if frame.bayer:
            even = np.pad(levels, [(0, side % 2) for side in levels.shape], mode="edge")
            planes = even.reshape(len(even) // 2, 2, -1, 2).transpose(1, 3, 0, 2)
        else:
            planes = np.atleast_3d(levels).transpose(2, 0, 1)
        options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        _, jpeg = cv2.imencode(".jpg", planes.reshape(-1, planes.shape[-1]), options)
        return cls(FrameFacts.of(frame), lowest, count_per_level, jpeg.tobytes())

    def frame(self) -> Frame:
        planes = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        if planes is None:
            raise ValueError("the preview is not a JPEG")
        rows, columns = self.facts.shape[:2]
        if self.facts.bayer:
            cells = planes.reshape(2, 2, math.ceil(rows / 2), -1).transpose(2, 0, 3, 1)
            levels = cells.reshape(rows + rows % 2, -1)[:rows, :columns]
        else:
            levels = planes.reshape(-1, rows, columns).transpose(1, 2, 0)
        return self.facts.frame(levels.astype(np.float32, order="C") * self.count_per_level + self.lowest)


class PreviewReply(Message, frozen=True):
    number: int
    overview: JpegFrame
    step: int
    detail: JpegFrame
    region: Region
    levels: Levels

    @classmethod
    def of(cls, preview: Preview) -> Self:
        overview, detail = JpegFrame.of(preview.overview), JpegFrame.of(preview.detail)
        return cls(preview.number, overview, preview.step, detail, preview.region, preview.levels)

    def preview(self) -> Preview:
        return Preview(
            number=self.number,
            overview=self.overview.frame(),
            step=self.step,
            detail=self.detail.frame(),
            region=self.region,
            levels=self.levels,
        )


class PreviewAnswer(Message, frozen=True):
    newest: PreviewReply | None  # None if the camera has nothing that the client lacks
