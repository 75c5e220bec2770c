import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from dcod_core.errors import InputError
from dcod_core.files.atomic import ExistsError
from dcod_core.files.stated import StatedOptics
from dcod_core.optics import Optics
from dcod_hardware import profiles
from dcod_hardware.profiles import OpticsSettings, Profile, load_profile, remote_profile, save_profile

TEXT = """\
name = "Bench"

[optics]
wavelength = "532 nm"
pixel = "1.12 µm"

[camera]
driver = "usb"

[stage]
driver = "manual"

[stage.limits]
x = ["-2.5 mm", "25 mm"]
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(profiles, "own_folder", lambda: tmp_path / "own")
    return tmp_path / "own"


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "rig.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_profile(tmp_path / "rig.toml")

    return load


def test_the_built_in_profiles():
    optics = {name: load_profile(name).optics.stated.complete() for name in profiles.profile_names()}
    assert next(iter(optics)) == "simulated"
    assert optics["paper"] == Optics(wavelength_um=0.5323, pixel_um=1.12, source_distance_um=100_000)
    assert {each.pixel_um for each in optics.values()} == {1.12, 1.4, 1.55, 3.45}


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("usb", "USB"),
        TEXT.replace('"usb"', '"usb"\nexposure_ms = "10"'),
        TEXT.replace('"532 nm"', "'0,532um'  # green"),
        TEXT.replace("1.12 µm", " 1120\u00a0NM ").replace("-2.5 mm", "−2500 microns"),
    ],
)
def test_a_profile_as_people_save_it(load, variant):
    assert load(variant) == load(TEXT)
    assert load(variant).stage.limits.x_um == (-2500, 25000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "wavelength",
            "wavelenght",
            r"At optics: There is no key 'wavelenght' here \(did you mean 'wavelength'",
        ),
        ("[camera]", "[camara]", "no key 'camara' here .did you mean 'camera'"),
        ('"usb"', '"usb"\ntoken = "a"', "At camera: There is no key 'token'"),
        ('"usb"', '"remote"\nhost = "my pi"\ntoken = "a"', "At camera.host: .*holds a space"),
        ('"usb"', "“usb”", "line 8.*curly quotes"),
        ('"usb"', '"webcam"', "At camera.driver: .*'webcam'.*picamera2"),
        ('"manual"', '"marlin"', "At stage.driver: .*'marlin'.*grbl"),
        ('driver = "usb"', "", "At camera: It lacks the key `driver`"),
        ('"532 nm"', "532", "At optics.wavelength: .*has no unit"),
        ('"532 nm"', "532 nm", "not valid TOML.*line 4.*in quotes"),
        ("532 nm", "532 um", "wavelength of 532 µm is impossible"),
        ('pixel = "1.12 µm"', "", "pixel size is missing"),
        ('wavelength = "532 nm"', "", "wavelength is missing"),
        ('"25 mm"', "25", r"At stage.limits.x\[1\]: .*has no unit"),
        ('"usb"', '"usb"\nexposure_ms = nan', "At camera.exposure_ms"),
        ('"usb"', '"micromanager"', "micromanager_configuration"),
        ('"manual"', '"simulated"', "needs the simulated camera"),
        ('"usb"', '"simulated"\ndistance = "-1 mm"', "distance of -1000 µm is impossible"),
        ("Bench", "x" * 70_000, "larger than 64 kB"),
        ('"Bench"', "[" * 5000, "not valid TOML"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_refused_by_name(load, old, new, message):
    with pytest.raises(InputError, match=r"rig\.toml cannot be used.*" + message):
        load(TEXT.replace(old, new))


def test_other_encodings_and_absent_files_are_refused(load, tmp_path):
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match="UTF-8"):
            load(TEXT.encode(encoding))
    for absent in ("papr", tmp_path, "", "a\0b"):
        with pytest.raises(InputError, match=r"There is no rig profile.*paper"):
            load_profile(absent)


@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text('[]{}".,=\n-1 em', max_size=6))
def test_a_damaged_profile_never_crashes_the_reader(start, length, inserted):
    with contextlib.suppress(InputError):
        assert profiles._parse(
            (TEXT[:start] + inserted + TEXT[start + length :]).encode()
        ).optics.wavelength_um


def test_a_path_starts_at_the_profile(load, tmp_path):
    assert load(TEXT.replace('"usb"', '"folder"\npath = "shots"')).camera.path == str(tmp_path / "shots")


@pytest.mark.parametrize("name", ['../"Lab" 2', "顕微鏡 v1.2", "simulated"])
def test_a_saved_profile_comes_back_and_stays_in_its_folder(load, own_folder, name):
    optics = OpticsSettings.of(StatedOptics(wavelength_um=0.4053, pixel_um=1.67, medium_index=1.33))
    profile = structs.replace(load(TEXT), name=name, optics=optics)
    path = save_profile(profile)
    assert path.parent == own_folder and path.stem in profiles.profile_names()
    assert load_profile(path.stem) == profile
    with pytest.raises(ExistsError):
        save_profile(profile)


@pytest.mark.parametrize(
    ("address", "host", "port"),
    [(" pi.local ", "pi.local", 8642), ("http://localhost:81/", "localhost", 81), ("[::1]:9", "::1", 9)],
)
def test_addresses(address, host, port):
    profile = remote_profile(address, " abc\n")
    assert (profile.camera.host, profile.camera.port, profile.camera.token) == (host, port, "abc")
    assert load_profile(save_profile(profile)) == profile


@pytest.mark.parametrize(
    ("address", "token"),
    [("", "a"), ("a b", "a"), ("pi:0", "a"), ("pi:x", "a"), ("https://pi", "a"), ("pi", "a b")],
)
def test_what_is_no_address_or_token_is_refused(address, token):
    with pytest.raises(InputError, match="not a"):
        remote_profile(address, token)


def test_the_manuals_profiles_can_be_read(load):
    pages = [
        (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
        for name in ("rig.md", "raspberry-pi.md")
    ]
    examples = re.findall(r"```toml\n(.*?)```", "".join(pages), re.DOTALL)
    assert len(examples) >= 3 and all(isinstance(load(example), Profile) for example in examples)
