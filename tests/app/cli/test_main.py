import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

from dcod_app.cli.main import VERBS, main

FLAG = re.compile(r"--(?:no-)?([a-z-]+)")


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help_and_the_manual_has_its_flags(verb, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    with pytest.raises(SystemExit, match="0"):
        main([verb, "--help"])
    usage = capsys.readouterr().out.splitlines()[0]
    assert usage.startswith(f"usage: dcod {verb}")
    manual = (Path(__file__).parents[3] / "docs/commands.md").read_text("utf-8")
    assert f"## dcod {verb}\n" in manual
    assert set(FLAG.findall(usage)) <= set(FLAG.findall(manual))


@pytest.mark.parametrize(("words", "opened"), [([], (None, None)), ([".", "--rig", "x"], (Path(), "x"))])
def test_with_no_verb_the_window_opens(monkeypatch, words, opened):
    window = types.SimpleNamespace(launch=lambda *arguments: 7 if arguments == opened else 0)
    monkeypatch.setitem(sys.modules, "dcod_app.window.launch", window)
    assert main(words) == 7


def test_a_mistyped_verb_does_not_open_the_window(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["reconstuct", "a.tif", "--out", "b.tif"])
    assert "did you mean reconstruct?" in capsys.readouterr().err


def test_a_refusal_imports_nothing_heavy(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "dcod_app",
        "reconstruct",
        "none.tif",
        "--out",
        "a.tif",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    *imports, message = done.stderr.splitlines()
    assert (done.returncode, message) == (1, "dcod: There is no file none.tif: check its name and folder.")
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports}
    assert "numpy" in packages
    assert not packages & {"torch", "scipy", "PySide6", "matplotlib", "h5py", "distributed"}


def test_a_package_that_a_server_lacks_is_named(monkeypatch, capsys):
    monkeypatch.setattr("dcod_app.cli.main.import_module", lambda _: __import__("left_out"))
    assert main(["reconstruct"]) == 1
    assert "needs left_out, which is missing" in capsys.readouterr().err


def test_a_reader_that_leaves_early_causes_no_traceback():
    script = "import sys, dcod_app.cli.remake as verb, dcod_app.cli.main as cli; sys.stdin.read()\n"
    script += "verb.run = print; sys.exit(cli.main())"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script, "remake", "a.tif"], **pipes) as process:
        process.stdout.close()
        process.stdin.close()
        assert process.stderr.read() == b""
