"""Offer a rig's camera, stage and light to dcod on another computer."""

import argparse
from pathlib import Path

from dcod_core.errors import InputError
from dcod_hardware.cameras.settings import DEFAULT_PORT
from dcod_hardware.profiles import SIMULATED, load_profile, own_folder
from dcod_hardware.remote.server import read_token, serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rig", default=SIMULATED, metavar="NAME|FILE", help="default: %(default)s")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on: 0.0.0.0 lets other computers in (default: this computer only)",
    )
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)"
    )
    parser.add_argument(
        "--token-file", type=Path, metavar="FILE", help="keep the token in this file, and do not print it"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.port not in range(65536):
        raise InputError(f"There is no port {arguments.port}: choose one from 1 to 65535.")
    if not arguments.host.strip():  # to a socket, that means every address
        raise InputError("The host is empty: give an address, such as 127.0.0.1.")
    profile = load_profile(arguments.rig)
    token = read_token(arguments.token_file or own_folder().with_name("server-token"))

    def announce(port: int) -> None:
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        secret = f"The token is in {arguments.token_file}" if arguments.token_file else f"Token: {token}"
        print(f"Serving {profile.name} at {host}:{port}\n{secret}", flush=True)

    serve(profile, token, arguments.host, arguments.port, announce)
