import ast
import configparser
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import dcod_resources

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PROJECT = PYPROJECT["project"]


def floors():
    printed = subprocess.check_output([sys.executable, ROOT / ".ci/floors.py"], text=True)
    return dict(line.split("==") for line in printed.splitlines())


def test_the_source_imports_only_what_is_declared_and_all_that_is_required():
    imported = set()
    for package in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.split(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.split(".")[0])
    owners = packages_distributions() | {"dask": ["distributed"]}
    declared, used = set(map(canonicalize_name, floors())), set()
    for module in imported - sys.stdlib_module_names:
        if not module.startswith("dcod_"):
            distributions = set(map(canonicalize_name, owners.get(module, [module])))
            assert distributions & declared, f"{module} is imported but not declared"
            used |= distributions
    assert {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]} <= used


def test_the_pins_for_a_pi_5_admit_the_lowest_versions():
    manual = (ROOT / "docs/raspberry-pi.md").read_text("utf-8")
    pins = [Requirement(pin) for pin in re.findall(r'"([\w-]+<=?[\d.]+)"', manual)]
    lowest = floors()
    assert pins and all(lowest[pin.name] in pin.specifier for pin in pins)


def test_the_citation_names_this_version():
    assert f"\nversion: {PROJECT['version']}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_manual_is_found():
    assert (dcod_resources.manual_folder() / "install.md").is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="a Linux desktop's menu")
@pytest.mark.parametrize("name", ["dcod", 'my "lab" $tools, 100% µ'])
def test_the_menu_entry_starts_the_bundle_wherever_it_was_unpacked(tmp_path, name):
    bundle, data = tmp_path / name, tmp_path / "data"
    shutil.copytree(ROOT / "resources/dcod_resources/icons", bundle / "_internal/dcod_resources/icons")
    launcher = shutil.copy(ROOT / "packaging/bundle/add-to-menu", bundle)
    subprocess.run([launcher], env=os.environ | {"XDG_DATA_HOME": str(data)}, check=True)

    entry = configparser.RawConfigParser()
    entry.read(data / "applications/dcod.desktop", encoding="utf-8")
    command = entry["Desktop Entry"]["Exec"].replace("\\\\", "\\").replace("%%", "%").replace("\\$", "$")
    assert shlex.split(command) == ["env", str(bundle / "dcod"), "%f"]
    assert (data / f"icons/hicolor/scalable/apps/{entry['Desktop Entry']['Icon']}.svg").is_file()
