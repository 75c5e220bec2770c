import sys
from types import SimpleNamespace

import pytest
from serial.tools import list_ports

from dcod_app.cli import doctor
from dcod_app.cli.main import main
from dcod_hardware import profiles
from dcod_hardware.cameras import usb
from tests.hardware.cameras.benches import attach_pi_camera


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Starts from a computer with no devices and no extras."""
    monkeypatch.setattr(profiles, "own_folder", lambda: tmp_path)
    monkeypatch.setattr(usb, "attached_cameras", dict)
    monkeypatch.setattr(list_ports, "comports", list)
    monkeypatch.setitem(sys.modules, "pymmcore_plus", None)

    def report():
        assert main(["doctor"]) == 0
        return capsys.readouterr().out

    return report


def test_what_is_missing_comes_with_a_cure(report, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    monkeypatch.setattr(doctor, "find_spec", lambda name: None)
    (tmp_path / "mine.toml").write_text("colour = 1")
    text = report()
    for cure in (
        "apt install python3-picamera2",
        "pip install pymmcore-plus",
        "no key 'colour'",
        "cannot reconstruct",
    ):
        assert cure in text
    assert "could not be checked" not in text


def test_what_is_found_is_given_as_a_profile_needs_it(report, tmp_path, monkeypatch):
    attach_pi_camera(monkeypatch)
    monkeypatch.setattr(usb, "attached_cameras", lambda: {2: "Cam"})
    monkeypatch.setattr(
        list_ports, "comports", lambda: [SimpleNamespace(device=tmp_path, description="CH340")]
    )
    text = report()
    for line in (
        'imx219: driver = "picamera2", index = 0',
        'Cam: driver = "usb", index = 2',
        "CH340: port = ",
    ):
        assert f"+ {line}" in text
    assert "torch 2." in text and "could not be checked" not in text


def test_one_broken_check_does_not_end_the_report(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "serial.tools.list_ports", None)
    assert "+ paper" in report().partition("could not be checked")[2]
