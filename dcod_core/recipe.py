"""A method and its settings. Forms and flags are made from their titles and descriptions."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dcod_core.errors import InputError

MAX_ITERATIONS = 1_000_000
MAX_WEIGHT_DECAY = 0.1
CHANNEL_RANGE = (4, 512)


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    method: str = "fast"
    iterations: Annotated[
        int | None, Meta(title="Iterations", description="Steps in all; the method's own number if left out")
    ] = None
    seed: Annotated[int, Meta(title="Seed", description="The same seed gives the same result")] = 0
    device: Annotated[
        Literal["cpu", "cuda", "mps"] | None,
        Meta(title="Device", description="Where to compute; the fastest that is present if left out"),
    ] = None
    detail: Annotated[
        float,
        Meta(title="Detail", description="From -1 (smoother) to 1 (finer); 0 follows the measured noise"),
    ] = 0.0
    weight_decay: Annotated[
        float,
        Meta(
            title="Weight decay", description="The share by which every weight shrinks at each step; 0 is off"
        ),
    ] = 0.002
    randomise: Annotated[
        bool, Meta(title="Randomise", description="Disturb the network's input and gain every 500 steps")
    ] = True
    refine: Annotated[
        bool,
        Meta(
            title="Refine", description="Run the last seventh undisturbed, with a tenth of the weight decay"
        ),
    ] = True
    bound: Annotated[
        bool, Meta(title="Bound", description="Hold amplitude and phase in a fixed range with a sigmoid")
    ] = True
    from_fast: Annotated[
        bool,
        Meta(title="Start from Fast", description="Start from the fast result, and take far fewer steps"),
    ] = False
    channels: Annotated[
        int, Meta(title="Channels", description="The network's width; the paper's is 256")
    ] = 256

    def __post_init__(self) -> None:
        if self.iterations is not None and not 1 <= self.iterations <= MAX_ITERATIONS:
            raise InputError(f"Iterations must be from 1 to {MAX_ITERATIONS:,}, not {self.iterations}.")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"The seed must be from 0 to 2⁶³ − 1, not {self.seed}.")
        if not -1 <= self.detail <= 1:
            raise InputError(f"Detail must be from -1 (smoother) to 1 (finer), not {self.detail:g}.")
        if not 0 <= self.weight_decay <= MAX_WEIGHT_DECAY:
            raise InputError(f"Weight decay must be from 0 to {MAX_WEIGHT_DECAY}, not {self.weight_decay:g}.")
        fewest, most = CHANNEL_RANGE
        if not fewest <= self.channels <= most:
            raise InputError(f"Channels must be from {fewest} to {most}, not {self.channels}.")
