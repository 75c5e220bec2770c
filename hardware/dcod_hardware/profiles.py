"""Rig profiles: TOML files that say what a microscope is made of. Reading one opens no device."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct, field, structs
from platformdirs import user_config_path

import dcod_resources
from dcod_core.errors import InputError
from dcod_core.files.atomic import make_folder, safe_name, write_bytes
from dcod_core.files.stated import StatedOptics
from dcod_core.lengths import format_length, parse_length_um
from dcod_hardware.cameras.settings import (
    DEFAULT_PORT,
    CameraSettings,
    FolderSettings,
    MicroManagerSettings,
    PiCameraSettings,
    RemoteSettings,
    SimulatedSettings,
)
from dcod_hardware.lengths import Length
from dcod_hardware.lights.settings import LightSettings
from dcod_hardware.stages.settings import Limits, StageSettings

MAX_PROFILE_BYTES = 65536
SIMULATED = "simulated"


class OpticsSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    wavelength_um: Length | None = field(default=None, name="wavelength")
    pixel_um: Length | None = field(default=None, name="pixel")
    distance_um: Length | None = field(default=None, name="distance")  # with the stage at z = 0
    source_distance_um: Length | None = field(default=None, name="source_distance")
    medium_index: float | None = None

    def __post_init__(self) -> None:
        self.stated.filled_from(StatedOptics(wavelength_um=0.5, pixel_um=1)).complete()  # checks the ranges

    @classmethod
    def of(cls, stated: StatedOptics) -> Self:
        values = {name: value for name, value in structs.asdict(stated).items() if value is not None}
        typed: dict[str, Any] = {name: Length(v) if name.endswith("_um") else v for name, v in values.items()}
        return cls(**typed)

    @property
    def stated(self) -> StatedOptics:
        values = structs.asdict(self).items()
        return StatedOptics(**{name: float(value) for name, value in values if value is not None})


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str = ""  # shown to the operator; the file's name if it is left out
    micromanager_configuration: str | None = None
    optics: OpticsSettings = OpticsSettings()
    camera: CameraSettings | None = None  # a profile with none only supplies optics for files
    stage: StageSettings | None = None
    light: LightSettings | None = None

    def __post_init__(self) -> None:
        missing = self.optics.stated.missing
        if "wavelength" in missing and not isinstance(self.camera, RemoteSettings):
            raise InputError(
                'The wavelength is missing: under [optics], add a line like wavelength = "532 nm".'
            )
        if "pixel size" in missing and not isinstance(self.camera, RemoteSettings | PiCameraSettings):
            raise InputError('The pixel size is missing: under [optics], add a line like pixel = "1.12 um".')
        drivers = {part.driver for part in (self.stage, self.light) if part}
        if "remote" in drivers:
            raise InputError("A remote camera brings its server's stage and light: leave their tables out.")
        if isinstance(self.camera, SimulatedSettings):
            self.optics.stated.complete().refocused(self.camera.distance_um)  # checks the range
        if SIMULATED in drivers and not isinstance(self.camera, SimulatedSettings):
            raise InputError("A simulated stage or light needs the simulated camera.")
        wants_core = "micromanager" in drivers or isinstance(self.camera, MicroManagerSettings)
        if wants_core and not self.micromanager_configuration:
            raise InputError('Above the first table, add micromanager_configuration = "YOUR FILE.cfg".')


def own_folder() -> Path:
    return user_config_path("dcod", appauthor=False) / "rigs"


def profile_paths() -> dict[str, Path]:
    """Every profile that can be loaded by name. The operator's own hides a built-in one of the same name."""
    folders = Path(dcod_resources.__file__).parent / "rigs", own_folder()
    paths = {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}
    return {SIMULATED: paths[SIMULATED]} | paths


def profile_names() -> list[str]:
    return list(profile_paths())


def load_profile(name_or_path: str | Path) -> Profile:
    names = profile_paths()
    path = names.get(str(name_or_path), Path(name_or_path))
    try:
        if not path.is_file():
            raise InputError(
                f"There is no rig profile {str(name_or_path)!r}: "
                f"give a TOML file, or one of {', '.join(names)}."
            )
        with path.open("rb") as file:
            content = file.read(MAX_PROFILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"The rig profile {path} cannot be read: {error.strerror}.") from error
    try:
        profile = _parse(content)
    except InputError as error:
        raise InputError(f"The rig profile {path} cannot be used. {error}") from error
    return _with_paths_from(path.parent, structs.replace(profile, name=profile.name or path.stem))


def save_profile(profile: Profile, *, overwrite: bool = False) -> Path:
    """Keeps the profile among the operator's own. `load_profile` finds it by the stem of the path."""
    import tomli_w

    tables = msgspec.to_builtins(profile, enc_hook=lambda length: format_length(length, digits=15))
    content = tomli_w.dumps(_without_none(tables)).encode()
    _parse(content)  # never keep what cannot be read back
    make_folder(own_folder())
    own_folder().chmod(0o700)  # a remote rig's profile holds its token
    path = own_folder() / f"{safe_name(profile.name)}.toml"
    write_bytes(path, content, overwrite=overwrite)
    return path


def simulated_profile(**camera_settings: Any) -> Profile:
    """The built-in simulated microscope, with any of the SimulatedSettings changed."""
    profile = load_profile(Path(dcod_resources.__file__).parent / "rigs" / f"{SIMULATED}.toml")
    assert profile.camera
    return structs.replace(profile, camera=structs.replace(profile.camera, **camera_settings))


def remote_profile(address: str, token: str) -> Profile:
    """The rig that `dcod serve` offers at `address`, which is a host with or without a port."""
    try:
        url = urlsplit("//" + address.strip().removeprefix("http://").rstrip("/"))
        if url.path or url.username:
            raise ValueError(address)
        port = DEFAULT_PORT if url.port is None else url.port
        camera = msgspec.convert({"host": url.hostname, "port": port, "token": token.strip()}, RemoteSettings)
    except (ValueError, msgspec.ValidationError) as error:
        if "$.token" in str(error):
            raise InputError("That is not a token: copy the one that `dcod serve` prints.") from error
        raise InputError(f"{address!r} is not an address like raspberrypi.local:{DEFAULT_PORT}.") from error
    return Profile(name=camera.host, camera=camera)


def _parse(content: bytes) -> Profile:
    if len(content) > MAX_PROFILE_BYTES:
        raise InputError(f"It is larger than {MAX_PROFILE_BYTES // 1024} kB.")
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError("It is not UTF-8 text: save it again with that encoding.") from error
    except (ValueError, RecursionError) as error:
        advice = 'Text and lengths go in quotes: "532 nm".'
        if re.search("[\u00a0“”]", content.decode()):
            advice = "It holds curly quotes or no-break spaces, as pasted text may: type them again."
        raise InputError(f"It is not valid TOML: {error}. {advice}") from error
    for table in tables.values():
        if isinstance(table, dict) and isinstance(table.get("driver"), str):
            table["driver"] = table["driver"].strip().lower()  # people write USB and GRBL
    try:
        return msgspec.convert(tables, Profile, strict=False, dec_hook=_read_length)  # lets numbers be quoted
    except msgspec.ValidationError as error:
        raise InputError(_explain(str(error))) from error


def _read_length(kind: type, value: object) -> Length:
    return Length(parse_length_um(str(value), "length"))


def _explain(problem: str) -> str:
    """Puts msgspec's message in a profile's terms."""
    text, _, where = problem.partition(" - at `$.")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", text, re.DOTALL):
        similar = difflib.get_close_matches(unknown[1], _keys() - {unknown[1]}, n=1)
        text = f"There is no key {unknown[1]!r} here" + (
            f" (did you mean {similar[0]!r}?)" if similar else ""
        )
    elif where.endswith(".driver`"):
        text += f": choose from {', '.join(_drivers(where.partition('.')[0]))}"
    elif "matching regex" in text:
        text = "It is empty, or holds a space or another character that cannot be part of it"
    text = text.replace("Object missing required field", "It lacks the key").replace("enum value", "value")
    return (f"At {where.rstrip('`')}: " if where else "") + text.rstrip(".") + "."


def _drivers(table: str) -> list[str]:
    if table == "camera":
        return [kind.__struct_config__.tag for kind in get_args(CameraSettings)]
    names = get_args(get_type_hints(StageSettings if table == "stage" else LightSettings)["driver"])
    return [name for name in names if name != "remote"]


def _keys() -> set[str]:
    tables: list[type[Struct]] = [Profile, OpticsSettings, StageSettings, Limits, LightSettings]
    tables += get_args(CameraSettings)
    return {key.encode_name for table in tables for key in structs.fields(table)}


def _with_paths_from(folder: Path, profile: Profile) -> Profile:
    """A path in a profile may start at the profile's folder, or at ~."""

    def full(path: str) -> str:
        return str((folder / os.path.expanduser(path)).absolute())  # noqa: PTH111 (it never raises)

    if profile.micromanager_configuration:
        profile = structs.replace(
            profile, micromanager_configuration=full(profile.micromanager_configuration)
        )
    if isinstance(profile.camera, FolderSettings):
        profile = structs.replace(
            profile, camera=structs.replace(profile.camera, path=full(profile.camera.path))
        )
    return profile


def _without_none(value: Any) -> Any:
    """TOML has no null."""
    if not isinstance(value, dict):
        return value
    return {key: _without_none(item) for key, item in value.items() if item is not None}
