import io
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dcod_app.cli.main import main
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result

RIG = """
optics = { wavelength = "532 nm", pixel = "1.12 um", distance = "200 um" }
camera = { driver = "simulated", width = 128, height = 96, distance = "200 um" }
light = { driver = "simulated", settle_s = 0 }
stage = { driver = "STAGE", speed_um_s = 1e5, settle_s = 0, limits = { z = ["0 um", "100 um"] } }
"""


@pytest.fixture
def words(tmp_path):
    def command(*flags, stage="simulated"):
        (tmp_path / "rig.toml").write_text(RIG.replace("STAGE", stage))
        return ["capture", "--rig", str(tmp_path / "rig.toml"), "--out", str(tmp_path / "ex π"), *flags]

    return command


def captures(tmp_path):
    return Experiment(tmp_path / "ex π").captures()


def test_one_frame_is_kept_and_its_path_printed(words, tmp_path, capsys):
    assert main(words("--exposure", "2,5 ms", "--gain", "2")) == 0
    (capture,) = captures(tmp_path)
    assert (capture.facts.exposure_ms, capture.facts.gain) == (2.5, 2)
    assert Path(capsys.readouterr().out.strip()).name == "0001.ome.tif"


def test_the_sequence_flags_combine(words, tmp_path):
    flags = (
        "--frames 2 --interval 1ms --heights 2 --step 15um --position=-0,5mm,250um --position 0um,1mm,40um"
    )
    assert main(words(*flags.split())) == 0
    route = [(-500, 250, 0), (-500, 250, 15), (0, 1000, 40), (0, 1000, 55)]
    assert [capture.facts.position_um for capture in captures(tmp_path)] == route * 2


def test_a_tile_scan_uses_the_background_and_is_stitched(words, capsys):
    assert main(words("--background", "moving")) == 0
    assert main(words("--tiles", "2x1", "--overlap", "50", "--method", "backprop")) == 0
    *_, tile, stitched = capsys.readouterr().out.splitlines()
    assert read_result(tile).inputs[0].background
    assert read_result(stitched).phase_rad.shape == pytest.approx((96, 192), abs=1)


def test_a_manual_stage_asks_at_the_terminal_and_stops_when_input_ends(words, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n"))
    assert main(words("--heights", "3", stage="manual")) == 130
    said = capsys.readouterr().err
    assert (
        "Move the slide 20 µm away from the sensor. Then press Enter." in said and "2 of 3 captures" in said
    )
    assert len(captures(tmp_path)) == 2


def test_a_failed_reconstruction_fails_the_command_but_keeps_the_capture(words, tmp_path, capsys):
    assert main(words("--exposure", "0.2s", "--method", "backprop")) == 1
    assert "saturated" in capsys.readouterr().err and len(captures(tmp_path)) == 1


def test_ctrl_c_ends_a_time_lapse_and_keeps_its_frames(words, tmp_path):
    command = [sys.executable, "-m", "dcod_app", *words("--frames", "9", "--interval", "1h")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as program:
        program.stdout.readline()
        program.send_signal(signal.SIGINT)
        said = program.communicate(timeout=60)[1]
    assert program.returncode == 130 and "1 of 9 captures" in said and "Traceback" not in said
    assert len(captures(tmp_path)) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--heights 8", "outside the stage's limits"),
        ("--heights 2 --step 20", "no unit"),
        ("--step 20um", "without --heights"),
        ("--frames 3 --interval 5", "one of us, ms, s, min or h"),
        ("--tiles 3", "columns and rows"),
        ("--position 1mm", "two or three lengths"),
        ("--position 5m,0um", "check the value and its unit"),
        ("--exposure 0ms", "must be from"),
        ("--gain 0", "must be from"),
        ("--exposure auto --gain 2", "leave --gain out"),
        ("--background empty --frames 3", "only the background"),
        ("--method multiheight", "add --heights"),
    ],
)
def test_bad_input_gets_one_sentence_and_captures_nothing(words, tmp_path, capsys, flags, cause):
    try:
        code = main(words(*flags.split()))
    except SystemExit as exit_:
        code = exit_.code
    (line,) = capsys.readouterr().err.splitlines()
    assert code and cause in line
    assert not list(tmp_path.rglob("*.tif"))
