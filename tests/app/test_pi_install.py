import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(os.name != "posix", reason="needs bash")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--host", "a b"], "not an address"),
        (["--port", "70000"], "not a port"),
        (["--prefix", "relative"], "absolute path"),
        (["--from", "absent.whl"], "no wheel"),
        (["--rig"], "needs a value"),
        (["--hots"], "no option --hots"),
    ],
)
def test_the_installer_refuses_a_bad_option_before_it_changes_anything(tmp_path, words, message):
    command = ["bash", ROOT / "packaging/pi/install.sh", "--no-service", "--prefix", "/dev/null/dcod", *words]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert finished.returncode == 1 and message in finished.stderr and not list(tmp_path.iterdir())


def test_the_servers_requirements_start_where_the_applications_do():
    def lowest(lines):
        return {match.groups() for line in lines if (match := re.match(r"([\w-]+)>=([\d.]+)", line))}

    application = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    server = lowest((ROOT / "packaging/pi/requirements.txt").read_text("utf-8").splitlines())
    assert server and server <= lowest(application)
