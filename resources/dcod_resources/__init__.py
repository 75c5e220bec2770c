"""Icons, rig profiles and the manual."""

from pathlib import Path


def manual_folder() -> Path:
    """A wheel carries the manual inside this package; a checkout keeps it in `docs`."""
    package = Path(__file__).parent
    return package / "manual" if (package / "manual").is_dir() else package.parents[1] / "docs"
