"""A simulated time-lapse of peel on a tray, with the mishaps that a tracker must survive."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from drysim.checks import check_integer, check_number, check_type
from drysim.errors import InputError
from drysim.io.output import output_folder, write_json
from drysim.synth.hidden import next_drift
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
    """Photograph pieces in rows and columns as they shrink, wrinkle and brown.

    Parameters
    ----------
    frames : int, optional
        How many photos.
    scene : Scene, optional
        The camera, lamp and tray.
    grid : tuple of int, optional
        The rows and columns of pieces.
    final_area : float, optional
        The share of its area that a piece keeps [-].
    light_drift : float, optional
        The relative standard deviation of the lamp's brightness, up to 0.2 [-].
    mishaps : bool, optional
        Whether a glove hides the last piece from 30 to 35 % of the way, and at 60 % the tray is
        put back moved and turned.
    seed : int, optional
        Fixes the pieces, the light and the noise.

    Yields
    ------
    Shot
        Each photo with its masks, made when it is asked for.

    Examples
    --------
    >>> from drysim.synth import Scene
    >>> first, last = timelapse(2, scene=Scene(320, 240), mishaps=False)
    >>> round(int((last.labels > 0).sum()) / int((first.labels > 0).sum()), 2)
    0.55
    """
    scene, random = scene or Scene(), np.random.default_rng(check_integer("seed", seed))
    check_type("scene", scene, Scene)
    check_number("final_area", final_area, 0, 1, above=True)
    check_number("light_drift", light_drift, 0, 0.2)
    if np.shape(grid) != (2,):
        raise InputError(f"grid must be (rows, columns), not {grid!r:.60}.")
    rows, columns = (check_integer("grid", each, 1) for each in grid)
    count, size = rows * columns, np.array([scene.width, scene.height])
    cell = size * [0.8, 0.88] / [columns, rows]
    cells = np.mgrid[:rows, :columns].reshape(2, -1)[::-1].T - np.array([columns - 1, rows - 1]) / 2
    places = cells * cell + (size / 2 + random.uniform(-0.05, 0.05, (count, 2)) * cell)
    radii = 0.32 * cell.min() * random.uniform(0.85, 1.1, count)
    tints, rates = random.normal(0, 3, (count, 3)), random.uniform(2, 4, count)
    seeds = random.integers(2**31, size=count)
    left, top = places[-1] - cell / 2
    glove = Box(round(left), round(top), scene.width, scene.height)
    drift = 0.0
    for index in range(check_integer("frames", frames, 1)):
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
        drift = next_drift(random, drift, light_drift)


def write_timelapse(folder: str | Path, shots: Iterable[Shot], interval_s: int = 400) -> Path:
    """Write a simulated series as `photos/`, named by their time, and `masks/`.

    Parameters
    ----------
    folder : str or path
        Where to.
    shots : iterable of Shot
        As from `timelapse`.
    interval_s : int, optional
        The time between photos [s].

    Returns
    -------
    Path
        The folder of photos, for `drysim.vision.measure`.
    """
    check_type("folder", folder, str | PathLike)
    interval_s = check_integer("interval_s", interval_s, 1)
    with output_folder(Path(folder), "simulated time-lapse") as draft:
        for name in ("photos", "masks"):
            (draft / name).mkdir()
        for index, shot in enumerate(shots):
            check_type("Each shot", shot, Shot)
            name = f"simulated_{index * interval_s:06d}s.png"
            write_image(draft / "photos" / name, shot.image)
            write_image(draft / "masks" / name, shot.labels.astype(np.uint16))
        write_json(draft / "about.json", {"format_version": FORMAT_VERSION, "simulated": True})
    return Path(folder) / "photos"
