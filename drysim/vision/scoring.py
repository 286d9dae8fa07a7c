"""How well a segmenter's masks agree with known ones, by pixel and by piece."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.progress import Progress, Step, silent
from drysim.vision.labels import Labelled, checked_photos
from drysim.vision.masks import Image, Mask, paint
from drysim.vision.segmenters.base import Segmenter

FOUND_IOU = 0.5


@dataclass(frozen=True)
class Agreement:
    """Counts for one photo, or summed over several with `pooled`."""

    pixels: Array
    """Of the four kinds: rightly background, wrongly piece, wrongly background, rightly piece."""
    ious: tuple[float, ...]
    """Of each known piece that was found."""
    known: int
    predicted: int

    @property
    def miou(self) -> float:
        """The mean of the IoU of piece and of background, as in the peel paper."""
        tn, fp, fn, tp = self.pixels
        return float(np.mean([hit / (hit + fp + fn) for hit in (tn, tp) if hit + fp + fn]))

    def summary(self) -> dict[str, Any]:
        """The figures by name. One that has no meaning, for want of pieces, is None."""
        _, fp, fn, tp = self.pixels

        def ratio(part: float, whole: float) -> float | None:
            return float(part / whole) if whole else None

        return {
            "miou": self.miou,
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
            "recall": ratio(len(self.ious), self.known),
            "precision": ratio(len(self.ious), self.predicted),
            "piece_iou": ratio(sum(self.ious), len(self.ious)),
            "pieces_known": self.known,
            "pieces_found": len(self.ious),
            "pieces_predicted": self.predicted,
        }


def match(known: Sequence[Mask], predicted: Sequence[Mask]) -> dict[int, tuple[int, float]]:
    """For each known piece that was found, the index of its prediction and their IoU."""
    pairs = ((a.iou(b), i, j) for i, a in enumerate(known) for j, b in enumerate(predicted))
    matches: dict[int, tuple[int, float]] = {}
    for iou, i, j in sorted((pair for pair in pairs if pair[0] >= FOUND_IOU), reverse=True):
        if i not in matches and all(j != taken for taken, _ in matches.values()):
            matches[i] = j, iou
    return matches


def compare(known: Sequence[Mask], predicted: Sequence[Mask], shape: tuple[int, ...]) -> Agreement:
    truth, guess = paint(known, shape) > 0, paint(predicted, shape) > 0
    tp, on_truth, on_guess = map(np.count_nonzero, (truth & guess, truth, guess))
    pixels = np.array([truth.size - on_truth - on_guess + tp, on_guess - tp, on_truth - tp, tp])
    ious = tuple(iou for _, iou in match(known, predicted).values())
    return Agreement(pixels, ious, len(known), len(predicted))


def pooled(agreements: Iterable[Agreement]) -> Agreement:
    parts = list(agreements)
    return Agreement(
        np.sum([part.pixels for part in parts], axis=0),
        tuple(iou for part in parts for iou in part.ious),
        sum(part.known for part in parts),
        sum(part.predicted for part in parts),
    )


@dataclass(frozen=True)
class Score:
    """How well a segmenter agrees with labelled photos, from `score`.

    Attributes
    ----------
    by_photo : dict
        By file name, the counts for that photo. Each has a `summary()` too.
    """

    by_photo: dict[str, Agreement]

    def summary(self) -> dict[str, Any]:
        """The figures over all photos, as plain values that are fit for JSON.

        Returns
        -------
        dict
            By pixel, `miou` (the mean IoU of piece and background) and `f1`. By piece, matched one
            to one at an IoU of 0.5: `recall`, `precision`, `piece_iou` and the counts. With five
            photos or more, `miou_interval` is a 95 % bootstrap interval over them.
        """
        parts = list(self.by_photo.values())
        counts = np.array([part.pixels for part in parts])
        chances = [1 / len(parts)] * len(parts)
        draws = np.random.default_rng(0).multinomial(len(parts), chances, 1000)
        mious = [Agreement(pixels, (), 0, 0).miou for pixels in draws @ counts]
        interval = np.percentile(mious, [2.5, 97.5]).tolist() if len(parts) >= 5 else None
        return {"photos": len(parts), **pooled(parts).summary(), "miou_interval": interval}


def score(
    photos: Sequence[Labelled],
    segmenter: Segmenter,
    *,
    ignore: Callable[[Image, Mask], bool] | None = None,
    progress: Progress = silent,
) -> Score:
    """Segment labelled photos, and compare the masks with the labels.

    Parameters
    ----------
    photos : sequence of Labelled
        From `read_labelled`.
    segmenter : Segmenter
        Make SAM with ``key_every=1``, since the photos are no series.
    ignore : callable, optional
        Called with the image and a mask that matches no known piece. If it returns True, the mask
        is taken for an unlabelled thing and left out.
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Score
        By photo, and pooled.
    """
    by_photo, photos = {}, checked_photos(photos)
    if not callable(segmenter):
        raise InputError("Give a segmenter, as from make_segmenter.")
    for done, photo in enumerate(photos):
        progress(Step("Scoring", photo.photo.name, done, len(photos)))
        image, known = photo.read()
        predicted = segmenter(image)
        if ignore:
            hits = {index for index, _ in match(known, predicted).values()}
            predicted = [m for i, m in enumerate(predicted) if i in hits or not ignore(image, m)]
        by_photo[photo.photo.name] = compare(known, predicted, image.shape)
    return Score(by_photo)
