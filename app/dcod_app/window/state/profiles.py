"""The rig profiles that can be offered in a list."""

from contextlib import suppress

from dcod_core.errors import DcodError
from dcod_hardware.profiles import Profile, load_profile, profile_names


def readable_profiles() -> dict[str, Profile]:
    """By the name that loads each. A faulty one is left out here; choosing it as the rig tells its fault."""
    profiles = {}
    for name in profile_names():
        with suppress(DcodError):
            profiles[name] = load_profile(name)
    return profiles
