"""The `dcod` command. Only the chosen verb's module is imported, which keeps the start quick."""

import argparse
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

VERBS = {
    "reconstruct": "turn a hologram into amplitude and phase",
    "focus": "find the distance from sample to sensor",
    "measure": "list the objects of a result, with their size and dry mass",
    "batch": "reconstruct a folder, an experiment, a stack or a video",
    "remake": "make a result again from the inputs that it names",
    "capture": "take frames or a sequence with a rig",
    "serve": "offer a rig's camera, stage and light over the network",
    "simulate": "make the hologram of a phantom, or of your own images",
    "reproduce": "redraw the experiments of the DCOD paper",
    "doctor": "list the cameras, ports, GPU and versions that are found",
}

FAILED, MISUSED, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"{self.prog}: {message.rstrip('.')}. See {self.prog} --help.\n")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is not None:
        return _run(list(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's encoding may lack µ, or a file's script
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()  # on exit, Python would spend half a second searching torch's modules for garbage


def _run(words: list[str]) -> int:
    try:
        return _run_verb(words[0], words[1:]) if words and words[0] in VERBS else _open_window(words)
    except KeyboardInterrupt:
        return _report("Stopped.", INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except MemoryError:
        return _report("There is not enough memory: close other programs, or use a region.")
    except ModuleNotFoundError as error:
        return _report(f"This needs {error.name}, which is missing: install dcod with its dependencies.")
    except Exception as error:
        from dcod_core.errors import DcodError  # not at the top, since --help has no need of numpy

        if isinstance(error, DcodError):
            return _report(str(error))
        raise


def _report(message: str, code: int = FAILED) -> int:
    print(f"dcod: {message}", file=sys.stderr)
    return code


def _run_verb(name: str, words: list[str]) -> int:
    from dcod_core.files.atomic import ExistsError

    verb = import_module(f"dcod_app.cli.{name}")
    parser = Parser(prog=f"dcod {name}", description=verb.__doc__)
    verb.add_arguments(parser)
    arguments = parser.parse_args(_with_units_joined(words))
    try:
        verb.run(arguments)
    except ExistsError as error:
        if not hasattr(arguments, "overwrite"):
            raise
        return _report(f"{error.path} already exists: choose another name, or add --overwrite.")
    sys.stdout.flush()
    return 0


def _with_units_joined(words: list[str]) -> list[str]:
    """The shell splits `--wavelength 532 nm` in three."""
    from dcod_core.lengths import is_unit

    joined: list[str] = []
    for word in words:
        if joined and is_unit(word) and re.fullmatch(r"(--[a-z-]+=)?-?[0-9.,]*[0-9]", joined[-1]):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _open_window(words: list[str]) -> int:
    listing = "\n".join(f"  {name:<13}{summary}" for name, summary in VERBS.items())
    parser = Parser(
        prog="dcod",
        usage="dcod [FILE | EXPERIMENT] [--rig NAME|FILE]\n       dcod COMMAND ...",
        description="A lensless holographic microscope. With no command, dcod opens its window.",
        epilog=f"commands (each has its own --help):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("path", nargs="?", type=Path, metavar="FILE | EXPERIMENT", help="what to open")
    parser.add_argument("--rig", metavar="NAME|FILE", help="the microscope to use")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    arguments, unknown = parser.parse_known_args(words)
    if arguments.version:
        from importlib.metadata import version

        print(f"dcod {version('dcod')}")
        return 0
    if arguments.path and not arguments.path.exists():
        from difflib import get_close_matches

        hint = "".join(
            f" (did you mean {verb}?)" for verb in get_close_matches(str(arguments.path), VERBS, 1)
        )
        parser.error(f"There is no command, file or experiment called {arguments.path}{hint}")
    if unknown:
        parser.error(f"The window opens one file or experiment, and does not understand {' '.join(unknown)}")

    from dcod_app.window.launch import launch

    return launch(arguments.path, arguments.rig)
