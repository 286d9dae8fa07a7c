"""A simulated time-lapse of peel on a tray, with the mishaps that a tracker must survive."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from drysim.io.output import output_folder, write_json
from drysim.synth.rendering import Piece, Scene, Shot
from drysim.vision.images import write_image
from drysim.vision.masks import Box

FORMAT_VERSION = 1
_FRESH_LAB = np.array([64.0, 30.0, 62.0])
_DRY_LAB = np.array([40.0, 24.0, 33.0])


def timelapse(
    frames: int = 72,
    *,
    scene: Scene | None = None,
    grid: tuple[int, int] = (3, 3),
    final_area: float = 0.55,
    light_drift: float = 0.03,
    mishaps: bool = True,
    seed: int = 0,
) -> Iterator[Shot]:
    """Pieces in rows and columns that shrink to `final_area` of their size, wrinkle and brown.

    The lamp wanders with a standard deviation of `light_drift`. With `mishaps`, a glove hides the
    last piece from 30 to 35 % of the way, and at 60 % the tray is put back moved and turned.
    """
    scene, random = scene or Scene(), np.random.default_rng(seed)
    rows, columns = grid
    count, cell = (
        rows * columns,
        np.array([0.8 * scene.width / columns, 0.88 * scene.height / rows]),
    )
    places = (
        np.mgrid[:rows, :columns].reshape(2, -1)[::-1].T - np.array([columns - 1, rows - 1]) / 2
    ) * cell
    places += (
        np.array([scene.width, scene.height]) / 2 + random.uniform(-0.05, 0.05, (count, 2)) * cell
    )
    radii = 0.32 * cell.min() * random.uniform(0.85, 1.1, count)
    tints, rates = random.normal(0, 3, (count, 3)), random.uniform(2, 4, count)
    seeds = random.integers(2**31, size=count)
    left, top = places[-1] - cell / 2
    glove = Box(round(left), round(top), scene.width, scene.height)
    drift = 0.0
    for index in range(frames):
        along = index / max(frames - 1, 1)
        dryness = np.expm1(-rates * along) / np.expm1(-rates)
        colours = _FRESH_LAB + tints + dryness[:, None] * (_DRY_LAB - _FRESH_LAB)
        sizes = radii * np.sqrt(1 + (final_area - 1) * dryness)
        moved = mishaps and along >= 0.6
        yield scene.render(
            [
                Piece(x, y, sizes[i], tuple(colours[i]), wrinkles=dryness[i], seed=int(seeds[i]))
                for i, (x, y) in enumerate(places)
            ],
            light=1 + drift,
            shift=(0.02 * scene.width * moved, -0.02 * scene.height * moved),
            turn_deg=1.5 * moved,
            cover=glove if mishaps and 0.3 <= along <= 0.35 else None,
            seed=int(random.integers(2**31)),
        )
        drift = 0.9 * drift + random.normal(0, light_drift * np.sqrt(1 - 0.9**2))


def write_timelapse(folder: str | Path, shots: Iterator[Shot], interval_s: int = 400) -> Path:
    """Write `photos/`, named by their time, and `masks/`. Returns the folder of photos."""
    with output_folder(Path(folder), "simulated time-lapse") as draft:
        for name in ("photos", "masks"):
            (draft / name).mkdir()
        for index, shot in enumerate(shots):
            name = f"simulated_{index * interval_s:06d}s.png"
            write_image(draft / "photos" / name, shot.image)
            write_image(draft / "masks" / name, shot.labels.astype(np.uint16))
        write_json(draft / "about.json", {"format_version": FORMAT_VERSION, "simulated": True})
    return Path(folder) / "photos"
