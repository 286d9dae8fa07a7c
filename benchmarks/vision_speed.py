"""The default path's speed and memory on simulated photos, and its features beside scikit-image's.

python -m benchmarks.vision_speed
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from PIL import Image

from drysim import synth, vision
from tests.support.reference_features import with_drysim, with_scikit_image


def write_photos(folder, frames, distinct=24, **options):
    """JPEGs that run forth and back through `distinct` rendered frames."""
    folder.mkdir()
    for index, shot in enumerate(synth.timelapse(distinct, mishaps=False, seed=11, **options)):
        Image.fromarray(shot.image).save(folder / f"{index}.jpg", quality=92)
    for index in range(distinct, frames):
        twin = abs((index + distinct - 1) % (2 * distinct - 2) - distinct + 1)
        os.link(folder / f"{twin}.jpg", folder / f"{index}.jpg")
    return folder


def through_command(folder):
    """Seconds and peak megabytes, start-up included."""
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"
    script = f"import atexit, sys, drysim.cli; atexit.register(lambda: {peak}); drysim.cli.main()"
    arguments = ["vision", "measure", folder, "--interval-s", "60", "--out", f"{folder}.csv"]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def main():
    shot = list(synth.timelapse(3, seed=11))[1]
    ours, theirs = (
        min(timeit.repeat(lambda work=work: work(shot.image, shot.labels), number=10, repeat=7))
        / 10
        for work in (with_drysim, with_scikit_image)
    )
    print(
        f"Features of nine pieces: drysim {1000 * ours:.1f} ms, scikit-image {1000 * theirs:.1f} "
        f"ms, {theirs / ours:.1f} times faster"
    )
    phone = synth.Scene(4000, 3000, hole_pitch=36)
    cases = {
        "1280 x 720, 9 pieces, 72 frames": (72, {}),
        "1280 x 720, 9 pieces, 720 frames": (720, {}),
        "1280 x 720, 96 pieces, 72 frames": (72, {"grid": (8, 12)}),
        "4000 x 3000, 9 pieces, 24 frames": (24, {"scene": phone, "distinct": 6}),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, (frames, options)) in enumerate(cases.items()):
            folder = write_photos(Path(scratch, str(number)), frames, **options)
            start = time.perf_counter()
            pieces = vision.measure(folder, interval_s=60).summary()["pieces"]
            rate = frames / (time.perf_counter() - start)
            seconds, megabytes = through_command(folder)
            print(
                f"{name}: {rate:.1f} frames/s in Python; the command takes {seconds:.1f} s and "
                f"{megabytes:.0f} MB; {pieces} pieces found",
                flush=True,
            )


if __name__ == "__main__":
    main()
