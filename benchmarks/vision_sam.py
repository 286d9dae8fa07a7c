"""drysim's `sam` beside segment-anything's default automatic generator, with the same weights.

    python -m benchmarks.vision_sam

One real photo, then a simulated time-lapse of 72 frames, of which the generator gets four.
Nothing is cached, and loading the model is timed for neither.
"""

import time

import numpy as np

from drysim import synth, vision
from drysim.vision.weights import has_fast_bfloat16, weights_file
from tests.support.photo_sets import fruit_and_nuts
from tests.support.tracking import best_ious, follow

COMPARED_FRAMES = (10, 30, 50, 71)


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def main():
    from segment_anything import SamAutomaticMaskGenerator

    from drysim.vision.segmenters.sam import DEFAULT_WEIGHTS
    from drysim.vision.segmenters.sam_model import load_sam

    generator = SamAutomaticMaskGenerator(load_sam(weights_file(DEFAULT_WEIGHTS)))

    def default(image):
        found, seconds = timed(generator.generate, image)
        return [vision.Mask.of(entry["segmentation"]) for entry in found], seconds

    print(f"bfloat16 instructions: {has_fast_bfloat16()}")
    image, known = fruit_and_nuts("test")[0].read()
    ours, our_s = timed(vision.make_segmenter("sam", cache=False), image)
    theirs, their_s = default(image)
    print(f"One photo, {len(known)} labelled pieces: {their_s / our_s:.1f} times faster")
    for name, masks, seconds in (("drysim", ours, our_s), ("default", theirs, their_s)):
        iou = np.mean(best_ious(known, masks))
        print(f"  {name:8}{seconds:7.1f} s  IoU {iou:.4f}  {len(masks)} masks", flush=True)

    shots = list(synth.timelapse(72, seed=2027))
    truth = [list(vision.masks_of(shot.labels).values()) for shot in shots]
    sam = vision.make_segmenter("sam", cache=False)
    (measurement, ours, switches), our_s = timed(follow, shots, sam)
    theirs = {index: default(shots[index].image) for index in COMPARED_FRAMES}
    our_s, their_s = our_s / len(shots), np.mean([seconds for _, seconds in theirs.values()])
    print(f"Simulated time-lapse: {their_s / our_s:.0f} times faster a frame")
    for name, seconds, masks in (
        ("drysim", our_s, {index: ours[index] for index in COMPARED_FRAMES}),
        ("default", their_s, {index: found for index, (found, _) in theirs.items()}),
    ):
        iou = np.mean([best_ious(truth[index], found) for index, found in masks.items()])
        count = np.mean([len(found) for found in masks.values()])
        print(f"  {name:8}{seconds:7.2f} s a frame  IoU {iou:.4f}  {count:.0f} masks a frame")
    ious = np.concatenate([best_ious(*pair) for pair in zip(truth, ours, strict=True)])
    print(
        f"  drysim on all frames: IoU {ious.mean():.4f}, least {ious.min():.4f}; "
        f"{measurement.key_frames} key frames, {measurement.summary()['pieces']} pieces, "
        f"{switches} identity switches"
    )


if __name__ == "__main__":
    main()
