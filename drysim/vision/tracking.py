"""Keeping each piece's number from frame to frame, by place alone, since looks change."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.vision.masks import Box, Mask, largest_part, paint
from drysim.vision.segmenters.splitting import share_out

MAX_PIECES = 2000
_REACH = 1.5
"""How far a piece may be from where the tray's move puts it, in its radii."""
_TRAY_REACH = 8.0
"""How far the tray may move, in typical radii."""
_VOTERS = 12
_JUMP = 1.3
"""A change of area this many times that of the other pieces is doubtful."""
_JUMP_LASTS = 5
"""After this many frames, a doubtful size is taken for the true one."""
_APART_LASTS = 3
"""After this many frames in separate parts, a piece was several that touched, or has broken."""


@dataclass
class _Track:
    number: int
    mask: Mask
    """As last seen whole."""
    centre: Array
    """Where that mask would lie now."""
    area: float
    """What its area would be now, had it changed as the other pieces' have."""
    doubts: int = 0
    apart: int = 0

    @property
    def expected(self) -> Mask:
        return self.mask.moved(*(self.centre - self.mask.centre))


@dataclass(frozen=True)
class Sighting:
    """`doubtful` says that its area jumped or it lies in parts, as when something covers it."""

    mask: Mask
    doubtful: bool = False


class Tracker:
    """Pieces are numbered from 1 in reading order, and later ones as they appear."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbered = 0

    def __copy__(self) -> "Tracker":
        twin = Tracker()
        twin._tracks, twin._numbered = [replace(track) for track in self._tracks], self._numbered
        return twin

    def update(self, masks: list[Mask]) -> dict[int, Sighting]:
        """Take the next frame's masks, and say which piece each is. Hidden pieces are absent."""
        if len(masks) > MAX_PIECES:
            raise InputError(
                f"A frame has {len(masks):,} pieces, over the limit of {MAX_PIECES:,}. Raise "
                "--min-area, or measure part of the tray with --region."
            )
        pairs: dict[int, int] = {}
        if masks and self._tracks:
            if not self._in_place(masks):
                self._follow_tray(self._shift(masks), masks)
            masks = self._mend(masks)
        if masks and self._tracks:  # Mending may have ended the last track.
            self._follow_tray(np.zeros(2), masks)
            pairs = self._pair(self._centres(), masks)
        seen = self._see({track: masks[index] for track, index in pairs.items()})
        taken = set(pairs.values())
        for mask in reading_order([m for index, m in enumerate(masks) if index not in taken]):
            self._numbered = number = self._numbered + 1
            self._tracks.append(_Track(number, mask, mask.centre, mask.area))
            seen[number] = Sighting(mask)
        return dict(sorted(seen.items()))

    def _centres(self) -> Array:
        return np.array([track.centre for track in self._tracks])

    def _pair(self, centres: Array, masks: list[Mask]) -> dict[int, int]:
        """The index of each track's mask, for the tracks that have one within reach."""
        radii = np.array([track.mask.radius for track in self._tracks])[:, None]
        now = np.array([mask.radius for mask in masks])
        gaps = np.linalg.norm(centres[:, None] - [mask.centre for mask in masks], axis=2)
        gaps /= _REACH * np.maximum(radii, now)
        cost = np.where(gaps < 1, gaps + 0.2 * np.minimum(np.abs(np.log(now / radii)), 1), 1.3)
        tracks, found = linear_sum_assignment(cost)
        return {
            t: m for t, m in zip(tracks.tolist(), found.tolist(), strict=True) if gaps[t, m] < 1
        }

    def _in_place(self, masks: list[Mask]) -> bool:
        """Whether the masks lie on the tracks, or cover them, however they are divided."""
        box = _bounds(masks)
        size = box.y + box.height, box.x + box.width
        old = paint([track.expected for track in self._tracks], size) > 0
        shared = sum(np.count_nonzero(old[mask.box.window] & mask.pixels) for mask in masks)
        areas = sum(mask.area for mask in masks), sum(track.mask.area for track in self._tracks)
        return bool(shared > 0.85 * min(areas))

    def _shift(self, masks: list[Mask]) -> Array:
        """The move of the tray that most pieces agree on."""
        old, new = self._centres(), np.array([mask.centre for mask in masks])
        radius = float(np.median([track.mask.radius for track in self._tracks]))
        voters = new[:: max(len(new) // _VOTERS, 1)]
        shifts = np.vstack([(0, 0), (voters[:, None] - old).reshape(-1, 2)])
        lengths = np.linalg.norm(shifts, axis=1) / radius
        shifts, lengths = shifts[lengths < _TRAY_REACH], lengths[lengths < _TRAY_REACH]
        misses, _ = KDTree(old).query(new - shifts[:, None])
        # On a regular grid a whole step fits too, so a longer shift must explain more pieces.
        misfit = np.minimum(misses / (_REACH * radius), 1).mean(axis=1) + 0.06 * lengths
        return shifts[np.argmin(misfit)]

    def _follow_tray(self, shift: Array, masks: list[Mask]) -> None:
        """Move every track, the hidden too, by `shift` and then as the paired pieces have moved."""
        moved, new = self._centres() + shift, np.array([mask.centre for mask in masks])
        for _ in range(2):
            pairs = self._pair(moved, masks)
            if len(pairs) >= 3:
                moved = _rigid(moved[list(pairs)], new[list(pairs.values())], moved)
        for track, centre in zip(self._tracks, moved, strict=True):
            track.centre = centre

    def _mend(self, masks: list[Mask]) -> list[Mask]:
        """Part pieces that have spread into one mask, and join the parts of one that was cut."""
        expected = [track.expected for track in self._tracks]
        largest = max(mask.radius for mask in expected)
        nearby = KDTree(self._centres()).query_ball_point(
            [mask.centre for mask in masks],
            [np.hypot(*mask.pixels.shape) + largest for mask in masks],
        )
        mended: list[Mask] = []
        parts: dict[int, list[Mask]] = {}
        for mask, near in zip(masks, nearby, strict=True):
            shared = {track: mask.overlap(expected[track]) for track in near}
            covered = [expected[t] for t in near if shared[t] > 0.6 * expected[t].area]
            around = [t for t in near if shared[t] > 0.8 * mask.area]
            if len(covered) > 1 and sum(part.area for part in covered) < 1.5 * mask.area:
                mended += share_out(mask, covered)
            elif around:
                parts.setdefault(around[0], []).append(mask)
            else:
                mended.append(mask)
        for index, track in enumerate(self._tracks):
            group = parts.get(index, [])
            whole = [_union(group)] if group else []
            is_apart = len(group) > 1 and largest_part(whole[0].pixels).sum() < 0.8 * whole[0].area
            track.apart = track.apart + 1 if is_apart else 0
            mended += group if track.apart == _APART_LASTS else whole
        self._tracks = [track for track in self._tracks if track.apart < _APART_LASTS]
        return mended

    def _see(self, found: dict[int, Mask]) -> dict[int, Sighting]:
        tracks = [self._tracks[index] for index in found]
        growths = [
            mask.area / track.area for track, mask in zip(tracks, found.values(), strict=True)
        ]
        usual = float(np.median(growths)) if len(found) >= 3 else None
        for track in self._tracks:
            track.area *= usual or 1
        seen = {}
        for track, mask, growth in zip(tracks, found.values(), growths, strict=True):
            jumped = usual is not None and not 1 / _JUMP < growth / usual < _JUMP
            track.doubts = track.doubts + 1 if jumped and track.doubts < _JUMP_LASTS else 0
            if not track.doubts:
                track.mask, track.centre, track.area = mask, mask.centre, mask.area
            seen[track.number] = Sighting(mask, bool(track.doubts or track.apart))
        return seen


def reading_order(masks: list[Mask]) -> list[Mask]:
    """Rows from the top, each from the left."""
    rows: list[list[Mask]] = []
    for mask in sorted(masks, key=lambda mask: mask.centre[1]):
        if rows and mask.centre[1] - rows[-1][-1].centre[1] < mask.radius:
            rows[-1].append(mask)
        else:
            rows.append([mask])
    return [mask for row in rows for mask in sorted(row, key=lambda mask: mask.centre[0])]


def _rigid(before: Array, after: Array, points: Array) -> Array:
    """`points` under the shift and turn that best take `before` to `after`."""
    a, b, z = (xy @ np.array([1, 1j]) for xy in (before, after, points))
    turn = np.exp(1j * np.angle(np.vdot(a - a.mean(), b - b.mean())))
    moved = (z - a.mean()) * turn + b.mean()
    return np.column_stack([moved.real, moved.imag])


def _bounds(masks: list[Mask]) -> Box:
    x, y = min(mask.x for mask in masks), min(mask.y for mask in masks)
    right, bottom = np.max([(m.x + m.box.width, m.y + m.box.height) for m in masks], axis=0)
    return Box(x, y, right - x, bottom - y)


def _union(masks: list[Mask]) -> Mask:
    box = _bounds(masks)
    return Mask(box.x, box.y, np.any([mask.within(box) for mask in masks], axis=0))
