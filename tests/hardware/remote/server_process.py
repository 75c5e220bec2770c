"""A real `dcod serve` in a process of its own, on loopback."""

import subprocess
import sys
import time

from dcod_hardware.profiles import remote_profile

SMALL_RIG = """
name = "small"
optics = { wavelength = "532 nm", pixel = "1.12 um" }
camera = { driver = "simulated", width = 96, height = 64, distance = "200 um" }
light = { driver = "simulated", settle_s = 0 }

[stage]
driver = "simulated"
speed_um_s = 2000
settle_s = 0
limits = { x = ["-10 mm", "10 mm"], y = ["-10 mm", "10 mm"], z = ["0 um", "500 um"] }
"""


class Server:
    """A context manager. `start` after `kill` brings it back on the same port, with the same token."""

    def __init__(self, folder, rig_text=SMALL_RIG, command=(sys.executable, "-m", "dcod_app")):
        (folder / "served.toml").write_text(rig_text, encoding="utf-8")
        self._token_file = folder / "token"
        self._command = [*command, "serve", "--rig", folder / "served.toml", "--token-file", self._token_file]
        self.port = 0
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*self._command, "--port", str(self.port)], stdout=subprocess.PIPE, text=True
        )
        self.address = self.process.stdout.readline().split()[-1]
        self.process.stdout.readline()
        self.port = int(self.address.rpartition(":")[2])
        self.token = self._token_file.read_text().strip()
        self.profile = remote_profile(self.address, self.token)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


def eventually(condition, timeout_s=30):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value
