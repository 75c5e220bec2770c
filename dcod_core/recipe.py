"""A method and its settings."""

from typing import Literal

from msgspec import Struct

from dcod_core.errors import InputError

MAX_ITERATIONS = 1_000_000


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    method: str = "fast"
    iterations: int | None = None  # None: the method's own schedule
    seed: int = 0
    device: Literal["cpu", "cuda", "mps"] | None = None  # None: the fastest that is present
    detail: float = 0.0  # −1 (smoother) to 1 (finer); 0 follows the measured noise

    def __post_init__(self) -> None:
        if self.iterations is not None and not 1 <= self.iterations <= MAX_ITERATIONS:
            raise InputError(f"Iterations must be from 1 to {MAX_ITERATIONS:,}, not {self.iterations}.")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"The seed must be from 0 to 2⁶³ − 1, not {self.seed}.")
        if not -1 <= self.detail <= 1:
            raise InputError(f"Detail must be from -1 (smoother) to 1 (finer), not {self.detail:g}.")
