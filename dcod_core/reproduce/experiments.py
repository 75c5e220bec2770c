"""The paper's Figures 3 to 6. Each experiment gives the contents of the files that `EXPERIMENTS` names."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from dcod_core import phantoms
from dcod_core.arrays import Field, Image
from dcod_core.decoder.schedule import schedule_for
from dcod_core.files.tables import Cell, table_csv
from dcod_core.hologram import Hologram
from dcod_core.phantoms import Sample
from dcod_core.propagation import fft2, predict_intensity, transfer_function
from dcod_core.reconstruction import Reconstruction
from dcod_core.reproduce.bench import FULL, OPTICS, Bench, Size, Specimen
from dcod_core.reproduce.indices import field_error, modulation, nrms, spectral_entropy, ssim
from dcod_core.reproduce.sheet import Row, sheet_png

Pictures = dict[str, Reconstruction | Sample]

_BEFORE_REFINING = 6 / 7
_SERIES_DISTANCE_UM = 300.0


def compare_methods(bench: Bench) -> Iterator[bytes]:
    specimen = bench.specimen("cells")
    pictures: Pictures = {
        "Back-propagation": bench.finish(bench.start(specimen.hologram, "backprop")),
        "TwIST": bench.finish(bench.start(specimen.hologram, "twist")),
        "PhysenNet": bench.finish(bench.decoder(specimen, 4 / 7, method="physennet")),
        "DCOD": bench.finish(bench.decoder(specimen)),
        "Fast": bench.finish(bench.start(specimen.hologram, "fast")),
        **_references(bench, specimen, heights=6),
    }
    rows = [row._replace(images=[None, *row.images]) for row in _rows(pictures)]
    rows[0] = rows[0]._replace(images=[np.sqrt(specimen.hologram.intensity), *rows[0].images[1:]])
    yield _sheet("Fig. 3: the methods", specimen, ["Hologram", *pictures], rows)
    yield _table(
        specimen.size, ["method", "field_error"], [[n, _error(p, specimen)] for n, p in pictures.items()]
    )


def compare_regularisers(bench: Bench) -> Iterator[bytes]:
    specimen = bench.specimen("red cells")
    undisturbed = {"randomise": False, "refine": False}
    plain = bench.finish(bench.decoder(specimen, _BEFORE_REFINING, weight_decay=0.0, **undisturbed))
    decayed = bench.finish(bench.decoder(specimen, _BEFORE_REFINING, **undisturbed))
    run = bench.decoder(specimen)
    randomised = bench.finish(run, until=schedule_for(run.request.recipe, has_start=False).late)
    results = {
        "No regularisation": plain,
        "Weight decay": decayed,
        "and randomisation": randomised,
        "and refinement": bench.finish(run),
    }
    pictures: Pictures = {**results, **_references(bench, specimen, heights=8)}
    predicted = [predict_intensity(picture.field, specimen.hologram.optics) for picture in pictures.values()]
    rows = [*_rows(pictures), Row("Predicted hologram", "hologram", predicted)]
    curves = {name: result.misfits for name, result in results.items() if result is not randomised}
    curves["Weight decay, randomisation, then refinement"] = curves.pop("and refinement")
    yield _sheet("Fig. 4: the regularisers", specimen, list(pictures), rows, curves)
    yield _table(
        specimen.size,
        ["setting", "least_misfit", "field_error"],
        [
            [name, min(results[name].misfits) if name in results else None, _error(p, specimen)]
            for name, p in pictures.items()
        ],
    )
    steps = zip_longest(range(1, specimen.size.steps + 1), *curves.values())
    yield _table(specimen.size, ["step", *curves], [list(step) for step in steps])


def vary_amplitude(bench: Bench) -> Iterator[bytes]:
    side_px = bench.size.side_px
    shrink = side_px / FULL.side_px
    scene = phantoms.draw("scene", (side_px, side_px), OPTICS.pixel_um, scale=shrink**0.5)
    sigmas_px = [0.0, *(math.e**power * shrink**0.5 for power in range(4))]
    blurred = [_blurred(scene.amplitude, sigma_px) for sigma_px in sigmas_px]
    contrasts = [100, 75, 50, 25, 0]
    faded = [1 - contrast / 100 * (1 - scene.amplitude) for contrast in contrasts]
    reference = bench.advance(bench.multiheight(scene, _SERIES_DISTANCE_UM * shrink, 6)).field
    unchanged = _trial(bench, scene)
    for name, column, values, heading, amplitudes in (
        ("blur", "sigma_px", sigmas_px, "σ = {:.2g} px", blurred),
        ("contrast", "contrast_percent", contrasts, "{} % contrast", faded),
    ):
        trials = [unchanged, *(_trial(bench, replace(scene, amplitude=image)) for image in amplitudes[1:])]
        found = [*(trial.found for trial in trials), _on_scale_of(scene, reference)]
        rows = [
            Row("True amplitude", "amplitude", [*amplitudes, scene.amplitude], (0, 1)),
            Row("Amplitude", "amplitude", [sample.amplitude for sample in found], (0, 1)),
            Row("True phase (rad)", "phase", [scene.phase_rad] * 6, (0, 2 * math.pi)),
            Row("Phase (rad)", "phase", [sample.phase_rad for sample in found], (0, 2 * math.pi)),
        ]
        headings = [*map(heading.format, values), "Multi-height (6)"]
        yield _sheet(f"Fig. 5: the amplitude's {name}", unchanged.specimen, headings, rows)
        yield _table(
            bench.size,
            [column, "nrms", "spectral_entropy_bits", "ssim_amplitude", "ssim_phase", "field_error"],
            [[value, *trial.indices] for value, trial in zip(values, trials, strict=True)],
        )


def vary_weight_decay(bench: Bench) -> Iterator[bytes]:
    target, grating = bench.specimen("resolution target"), bench.specimen("grating")
    bars = bench.finish(bench.decoder(target, weight_decay=1e-3))
    pictures: Pictures = {
        f"Decay {decay:g}": bench.finish(bench.decoder(grating, weight_decay=decay))
        for decay in (1e-3, 1e-4, 1e-5)
    }
    pictures |= _references(bench, grating, heights=6)
    columns: Pictures = {"Target, decay 0.001": bars, **pictures}
    origin = f"{target.origin}, {grating.origin}"
    yield _sheet("Fig. 6: weight decay", grating._replace(origin=origin), list(columns), _rows(columns))
    pitches_mm = [125 / grating.scale, 250 / grating.scale]
    yield _table(
        grating.size,
        ["grating", *(f"modulation_{n:.0f}_lp_mm" for n in pitches_mm), "field_error"],
        [
            [
                name,
                *(modulation(picture.field, OPTICS.pixel_um, n) for n in pitches_mm),
                _error(picture, grating),
            ]
            for name, picture in pictures.items()
        ],
    )


class Experiment(NamedTuple):
    run: Callable[[Bench], Iterator[bytes]]
    files: tuple[str, ...]
    specimens: tuple[str, ...]
    decoders: int  # how many it fits


EXPERIMENTS = {
    3: Experiment(compare_methods, ("figure-3.png", "figure-3.csv"), ("cells",), 2),
    4: Experiment(
        compare_regularisers, ("figure-4.png", "figure-4.csv", "figure-4-loss.csv"), ("red cells",), 3
    ),
    5: Experiment(
        vary_amplitude, ("figure-5-blur.png", "table-1.csv", "figure-5-contrast.png", "table-2.csv"), (), 9
    ),
    6: Experiment(vary_weight_decay, ("figure-6.png", "figure-6.csv"), ("resolution target", "grating"), 4),
}


class _Trial(NamedTuple):
    specimen: Specimen
    found: Sample
    indices: list[float]


def _trial(bench: Bench, truth: Sample) -> _Trial:
    """The hologram is noiseless and wraps round, like the paper's simulations."""
    side_px = bench.size.side_px
    optics = OPTICS.refocused(_SERIES_DISTANCE_UM * side_px / FULL.side_px)
    transfer = transfer_function((side_px, side_px), optics.plane_wave, band_limited=False)
    intensity = np.abs(fft2(fft2(truth.field) * transfer, inverse=True)) ** 2
    hologram = Hologram(intensity=intensity / intensity.mean(), optics=optics)
    specimen = Specimen(hologram, truth, bench.size, f"phantom “scene” at {optics.distance_um:.0f} µm")
    found = _on_scale_of(truth, bench.advance(bench.decoder(specimen)).field)
    indices = [
        nrms(intensity),
        spectral_entropy(truth.amplitude),
        ssim(found.amplitude, truth.amplitude, 1),
        ssim(found.phase_rad, truth.phase_rad, 2 * math.pi),
        field_error(found.field, truth.field),
    ]
    return _Trial(specimen, found, indices)


def _on_scale_of(truth: Sample, field: Field) -> Sample:
    """A picture with no clear background has no gain or constant phase of its own.

    The phase is wrapped to the truth's range, so that unwrapping plays no part, as in the paper.
    """
    amplitude = np.abs(field) * (truth.amplitude.mean() / np.abs(field).mean())
    middle_rad = float(truth.phase_rad.min() + truth.phase_rad.max()) / 2
    turned = field * np.vdot(field, truth.field) * np.complex64(np.exp(-1j * middle_rad))
    phase_rad = np.angle(turned) + middle_rad
    return replace(truth, amplitude=amplitude, phase_rad=phase_rad)


def _blurred(image: Image, sigma_px: float) -> Image:
    width_px = 6 * round(sigma_px) + 1 if sigma_px >= 1 else 0
    return (
        np.asarray(cv2.GaussianBlur(image, (width_px, width_px), sigma_px), np.float32) if sigma_px else image
    )


def _references(bench: Bench, specimen: Specimen, *, heights: int) -> Pictures:
    """The authors published one height of each sample, so for theirs the fast method stands in."""
    if specimen.truth is None:
        return {"Fast": bench.finish(bench.start(specimen.hologram, "fast"))}
    run = bench.multiheight(specimen.truth, specimen.hologram.optics.known_distance_um, heights)
    return {f"Multi-height ({heights})": bench.finish(run), "Truth": specimen.truth}


def _rows(pictures: Pictures) -> list[Row]:
    return [
        Row("Amplitude", "amplitude", [picture.amplitude for picture in pictures.values()]),
        Row("Phase (rad)", "phase", [picture.phase_rad for picture in pictures.values()]),
    ]


def _error(picture: Reconstruction | Sample, specimen: Specimen) -> float | None:
    return field_error(picture.field, specimen.truth.field) if specimen.truth else None


def _label(size: Size) -> str:
    name = "full size" if size[:2] == FULL[:2] and size.steps >= FULL.steps else "REDUCED"
    return f"{name}: {size.side_px}² pixels, {size.channels} channels, {size.steps:,} steps"


def _sheet(
    title: str,
    specimen: Specimen,
    headings: list[str],
    rows: list[Row],
    curves: dict[str, tuple[float, ...]] | None = None,
) -> bytes:
    width_um = specimen.size.side_px * OPTICS.pixel_um
    caption = (
        f"{title}, on {specimen.origin}\n{_label(specimen.size)}; each picture is {width_um:.0f} µm wide"
    )
    return sheet_png(caption, headings, rows, curves)


def _table(size: Size, header: list[str], rows: list[list[Cell]]) -> bytes:
    return table_csv([*header, "size"], ([*row, _label(size)] for row in rows))
