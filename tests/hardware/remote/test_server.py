import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import numpy as np
import pytest
from msgspec import structs

from dcod_app.cli.main import main
from dcod_hardware.exposure import assess
from dcod_hardware.profiles import load_profile, remote_profile
from dcod_hardware.protocols import DeviceError
from dcod_hardware.remote import messages
from dcod_hardware.remote.devices import RemoteStage
from dcod_hardware.remote.link import Link
from dcod_hardware.rig import open_rig
from dcod_hardware.stages import LimitError
from tests.hardware.motion import firmware
from tests.hardware.remote.server_process import SMALL_RIG, Server, eventually

posix = pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP and file modes")
ACTIONS = ("connect", "capture", "preview", "position", "move", "stop", "light")


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def link(server):
    link = Link(server.profile.camera)
    yield link
    link.close()


def status(server, action, body=b"", **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=30)
    try:
        connection.request("GET" if action == "connect" else "POST", f"/v1/{action}", body, headers)
        return connection.getresponse().status
    finally:
        connection.close()


def is_lit(link):
    request = messages.CaptureRequest(link.describe().exposure, lit=False)
    return assess(link.ask("capture", request, messages.ExactFrame).frame()).median > 0.05


def test_it_listens_on_loopback_and_every_request_needs_the_token(server):
    assert server.address.startswith("127.0.0.1:") and len(server.token) == 32
    for action in (*ACTIONS, "unknown"):
        for given in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer é{server.token}"}):
            assert status(server, action, **given) == 401
    with pytest.raises(DeviceError, match="refuses this token"):
        open_rig(remote_profile(server.address, "wrong"))


def test_oversized_and_malformed_requests_are_refused_and_do_no_harm(server, link):
    headers = {"Authorization": f"Bearer {server.token}", messages.CLIENT_HEADER: link.describe().client}
    assert status(server, "move", b"\0" * (messages.MAX_REQUEST_BYTES + 1), **headers) == 413
    for action in ("capture", "preview", "move", "light"):
        for body in (b"", b"\xc1", b"\x91" * 4000, messages.encode({"on": "yes"}), b"\x81\xa1\xff\x01"):
            assert status(server, action, body, **headers) == 400
    stranger = headers | {messages.CLIENT_HEADER: "nobody"}
    assert status(server, "light", messages.encode({"on": True}), **stranger) == 409
    assert not is_lit(link)


def test_a_capture_is_the_servers_frame_bit_for_bit(server, tmp_path):
    with open_rig(server.profile) as remote, open_rig(load_profile(tmp_path / "served.toml")) as local:
        assert not remote.light.is_on and remote.optics == local.optics
        remote.light.switch(True)
        far, near = remote.capture(), local.capture()
    assert np.array_equal(far.counts, near.counts)
    assert messages.FrameFacts.of(far) == structs.replace(messages.FrameFacts.of(near), taken_at=far.taken_at)


def test_the_server_keeps_the_limits_whatever_the_client_does(link):
    stage = RemoteStage(link)
    for position in ((0, 0, -1), (10_001, 0, 0), (float("nan"), 0, 0)):
        with pytest.raises(LimitError):
            stage.move_to(position, threading.Event())
    assert stage.position_um() == (0, 0, 0)


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGSTOP"])
@posix
def test_a_client_that_disappears_leaves_the_light_off_and_the_stage_still(tmp_path, ending):
    script = """
import sys
from dcod_hardware.profiles import remote_profile
from dcod_hardware.rig import open_rig
rig = open_rig(remote_profile(*sys.argv[1:]))
rig.light.switch(True)
rig.stage.move_to((9000, 0, 0))
"""
    with Server(tmp_path, SMALL_RIG.replace("= 2000", "= 10")) as server:
        link = Link(server.profile.camera)
        stage = RemoteStage(link)
        client = subprocess.Popen([sys.executable, "-c", script, server.address, server.token])
        try:
            eventually(lambda: stage.position_um()[0] > 0)
            assert is_lit(link)
            client.send_signal(getattr(signal, ending))
            eventually(lambda: threading.Event().wait(0.2) or not is_lit(link))
            halted_at = stage.position_um()
            threading.Event().wait(0.2)
            assert stage.position_um() == halted_at
        finally:
            client.kill()
            client.wait()
            link.close()


@posix
def test_a_server_that_falls_silent_fails_a_move_under_way_and_the_light_stays_off(tmp_path):
    slow = SMALL_RIG.replace("= 2000", "= 10")
    with Server(tmp_path, slow) as server, open_rig(server.profile) as rig, ThreadPoolExecutor() as pool:
        rig.light.switch(True)
        move = pool.submit(rig.stage.move_to, (9000, 0, 0))
        eventually(lambda: rig.stage.position_um()[0] > 0)
        server.process.send_signal(signal.SIGSTOP)
        with pytest.raises(DeviceError, match="does not answer"):
            move.result(30)
        server.process.send_signal(signal.SIGCONT)
        with pytest.raises(DeviceError, match="put the light off"):
            eventually(lambda: rig.capture() and False)
        assert not rig.light.is_on
        rig.light.switch(True)
        assert assess(rig.capture()).warning is None


def test_after_a_restart_the_same_rig_works_and_warns_once_of_the_stages_zero(server):
    with open_rig(server.profile) as rig:
        rig.stage.move_by((10, 0, 0))
        server.kill()
        with pytest.raises(DeviceError, match="does not answer"):
            rig.capture()
        server.start()
        assert rig.capture().position_um == (0, 0, 0)
        with pytest.raises(DeviceError, match="another zero"):
            rig.stage.move_by((10, 0, 0))
        rig.stage.move_by((10, 0, 0))
        assert rig.stage.position_um() == (10, 0, 0)


@posix
def test_connecting_again_recovers_the_servers_stage_from_an_alarm_and_a_pulled_cable(tmp_path):
    with firmware.Grbl(tmp_path) as board:
        rig_text = SMALL_RIG.replace(
            '[stage]\ndriver = "simulated"', f'[stage]\ndriver = "grbl"\nport = "{board.port}"'
        )
        with Server(tmp_path, rig_text) as server:
            for fault in (board.hit_limit_switch, board.unplug):
                with open_rig(server.profile) as rig, pytest.raises(DeviceError, match=r"switch|cable"):
                    rig.stage.move_by((10, 0, 0))
                    fault()
                    eventually(lambda: rig.stage.move_by((1, 0, 0)))
            with pytest.raises(DeviceError, match=board.port):
                open_rig(server.profile)
            board.plug_in()
            with open_rig(server.profile) as rig:
                rig.stage.move_to((30, 0, 0))
                assert rig.capture().position_um == (30, 0, 0)


@posix
def test_ctrl_c_ends_the_server_while_a_client_watches(server):
    with open_rig(server.profile) as rig:
        eventually(rig.camera.preview)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 130


@posix
def test_the_token_is_private(server, tmp_path):
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0


def test_the_command_refuses_with_one_sentence(server, tmp_path, capsys):
    (tmp_path / "empty").write_text("\n")
    for words, message in (
        (["--port", str(server.port)], "cannot listen"),
        (["--port", "70000"], "no port 70000"),
        (["--host", ""], "host is empty"),
        (["--token-file", str(tmp_path / "empty")], "does not hold a token"),
    ):
        assert main(["serve", "--token-file", str(tmp_path / "token"), *words]) == 1
        assert message in capsys.readouterr().err
