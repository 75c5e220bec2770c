#!/usr/bin/env bash
# Installs `dcod serve` on a Raspberry Pi as a systemd service, with neither torch nor Qt. Run it again to update.
set -euo pipefail

usage() {
    cat <<'END'
usage: sudo packaging/pi/install.sh [OPTIONS]
  --rig NAME|FILE   a built-in profile or your own (default: the installed one, or else paper)
  --host ADDRESS    0.0.0.0 lets other computers in (default: 127.0.0.1, the Pi only)
  --port NUMBER     default: 8642
  --from WHEEL      install this wheel (default: the checkout that holds this script)
  --prefix FOLDER   default: /opt/dcod
  --no-service      only fill that folder: no apt packages, no user, no service, and no need for root
END
}

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

here=$(cd "$(dirname "$0")" && pwd)
source=$(dirname "$(dirname "$here")")
rig='' host=127.0.0.1 port=8642 prefix=/opt/dcod service=yes

while (($#)); do
    case $1 in
    --rig | --host | --port | --from | --prefix) (($# > 1)) || fail "$1 needs a value." ;;&
    --rig) rig=$2 && shift ;;
    --host) host=$2 && shift ;;
    --port) port=$2 && shift ;;
    --from) source=$2 && shift ;;
    --prefix) prefix=$2 && shift ;;
    --no-service) service=no ;;
    -h | --help) usage && exit ;;
    *) fail "There is no option $1. See --help." ;;
    esac
    shift
done

# These three go into the unit file, where spaces, % and $ have meanings of their own.
[[ $host =~ ^[A-Za-z0-9:][A-Za-z0-9.:-]*$ ]] || fail "$host is not an address."
[[ $port =~ ^[1-9][0-9]{0,4}$ && $port -le 65535 ]] || fail "$port is not a port from 1 to 65535."
[[ $prefix =~ ^/[A-Za-z0-9._/-]+$ ]] || fail "The prefix must be an absolute path of letters, digits and . _ - /"
[[ -e $source ]] || fail "There is no wheel $source."

if [[ $service == yes ]]; then
    ((EUID == 0)) || fail "Run this with sudo."
    apt-get update
    # The recommended packages would bring Qt.
    apt-get install --yes --no-install-recommends python3-venv python3-picamera2 python3-gpiozero python3-lgpio
fi

umask 022
python=$prefix/venv/bin/python
python3 -m venv --system-site-packages "$prefix/venv"
"$python" -m pip install --quiet --no-warn-conflicts --requirement "$here/requirements.txt"
"$python" -m pip install --quiet --no-deps --force-reinstall "$(realpath "$source")"

if [[ -n $rig || ! -e $prefix/rig.toml ]]; then
    "$python" -I - "${rig:-paper}" "$prefix/rig.toml" <<'END'
import sys
from pathlib import Path

from dcod_core.errors import DcodError
from dcod_core.files.atomic import write_bytes
from dcod_hardware.profiles import load_profile, profile_paths

name, installed = sys.argv[1], Path(sys.argv[2])
try:
    load_profile(name)
    content = profile_paths().get(name, Path(name)).read_bytes()
    if installed.exists() and installed.read_bytes() != content:
        write_bytes(installed.with_suffix(".toml.old"), installed.read_bytes(), overwrite=True)
    write_bytes(installed, content, overwrite=True)
except DcodError as error:
    sys.exit(f"install.sh: {error}")
END
fi

sed -e "s|@PREFIX@|$prefix|g" -e "s|@HOST@|$host|" -e "s|@PORT@|$port|" "$here/dcod.service" >"$prefix/dcod.service"

if [[ $service == no ]]; then
    echo "Installed. Start it with: $prefix/venv/bin/dcod serve --rig $prefix/rig.toml --host $host --port $port"
    exit
fi

id dcod &>/dev/null || useradd --system --home-dir /var/lib/dcod --shell /usr/sbin/nologin dcod
for group in video render gpio dialout; do
    if getent group $group >/dev/null; then usermod --append --groups $group dcod; fi
done
install -m 644 "$prefix/dcod.service" /etc/systemd/system/dcod.service
systemctl daemon-reload
systemctl enable dcod
systemctl restart dcod

for _ in {1..60}; do
    [[ -e /var/lib/dcod/token ]] && break
    sleep 1
done
[[ -e /var/lib/dcod/token ]] || fail "The server did not start: see journalctl -u dcod"
echo "The service is installed on $(hostname).local, and listens on $host, port $port."
echo "Token:   $(cat /var/lib/dcod/token)"
echo "Profile: $prefix/rig.toml (after a change: sudo systemctl restart dcod)"
echo "To see whether it has found its camera: journalctl -u dcod"
