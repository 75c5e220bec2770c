import pytest

from dcod_core import InputError, Recipe
from dcod_core.methods import METHODS
from dcod_core.methods.duration import duration_in_words, estimate_seconds


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_every_method_has_an_estimate_that_grows_with_the_job(method):
    recipe, heights = Recipe(method=method.name, channels=16), method.heights[0]
    assert (
        0
        < estimate_seconds(recipe, (256, 256), heights)
        < estimate_seconds(recipe, (2464, 3280), heights) / 20
    )
    assert set(method.settings) <= set(Recipe.__struct_fields__)


def test_fewer_steps_take_less_time():
    whole, short, started = (
        estimate_seconds(Recipe(method="dcod", channels=16, **settings), (512, 512))
        for settings in ({}, {"iterations": 10}, {"from_fast": True})
    )
    assert short < started < whole


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0.2, "under a second"),
        (1, "about 1 second"),
        (89, "about 89 seconds"),
        (600, "about 10 minutes"),
        (36e3, "about 10 hours"),
        (3e5, "about 3 days"),
    ],
)
def test_durations_in_words(seconds, words):
    assert duration_in_words(seconds) == words


@pytest.mark.parametrize(
    "settings", [{"weight_decay": -1}, {"weight_decay": float("nan")}, {"channels": 10_000}]
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match="must be from"):
        Recipe(method="dcod", **settings)
