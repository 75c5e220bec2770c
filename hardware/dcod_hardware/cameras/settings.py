"""The [camera] table of a rig profile. Its `driver` key chooses among these."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from dcod_core.frame import BayerOrder
from dcod_hardware.lengths import Length

DEFAULT_PORT = 8642

Side = Annotated[int, Meta(ge=16, le=16384)]
Index = Annotated[int, Meta(ge=0, le=255)]
Port = Annotated[int, Meta(ge=1, le=65535)]


class SensorSettings(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, tag_field="driver"
):
    exposure_ms: Annotated[float, Meta(gt=0, le=1e6)] = 10.0
    gain: Annotated[float, Meta(ge=0, le=1e4)] = 1.0
    flip_left_right: bool = False
    flip_top_bottom: bool = False


class SimulatedSettings(SensorSettings, frozen=True, kw_only=True, tag="simulated"):
    width: Side = 640
    height: Side = 512
    filters: Literal["bayer", "none"] = "bayer"
    distance_um: Length = field(default=Length(400), name="distance")  # the true one, with the stage at z = 0
    seed: Annotated[int, Meta(ge=0)] = 0


class PiCameraSettings(SensorSettings, frozen=True, kw_only=True, tag="picamera2"):
    index: Index = 0
    size: tuple[Side, Side] | None = None  # a sensor mode's width and height; None for the largest


class UsbSettings(SensorSettings, frozen=True, kw_only=True, tag="usb"):
    index: Index = 0
    size: tuple[Side, Side] | None = None
    gamma: Annotated[float, Meta(ge=1, le=3)] = 2.2  # of the camera's encoding, which the driver undoes


class MicroManagerSettings(SensorSettings, frozen=True, kw_only=True, tag="micromanager"):
    # Micro-Manager has no common way to ask a camera for these.
    black_level: Annotated[float, Meta(ge=0, le=65535)] = 0.0
    bayer: BayerOrder | None = None


class FolderSettings(SensorSettings, frozen=True, kw_only=True, tag="folder"):
    path: str
    wait_s: Annotated[float, Meta(gt=0, le=3600)] = 30.0


class RemoteSettings(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    tag_field="driver",
    tag="remote",
):
    host: Annotated[str, Meta(pattern=r"\A[\w.:%-]{1,253}\Z")]
    port: Port = DEFAULT_PORT
    token: Annotated[str, Meta(pattern=r"\A[!-~]{1,256}\Z")]


CameraSettings = (
    SimulatedSettings
    | PiCameraSettings
    | UsbSettings
    | MicroManagerSettings
    | FolderSettings
    | RemoteSettings
)
