"""A measurement in words and a table, for the terminal and the report alike."""

from drysim.report.kit.text import Table, time_unit
from drysim.vision import Measurement


def headline(measurement: Measurement) -> list[str]:
    summary = measurement.summary()
    unit, seconds = time_unit(summary["duration_s"])
    pieces, frames = (
        f"{n} {word}{'s' * (n != 1)}"
        for n, word in ((summary["pieces"], "piece"), (summary["frames"], "frame"))
    )
    carried = measurement.key_frames < measurement.frames
    return [
        f"{pieces} in {frames} over {summary['duration_s'] / seconds:.4g} {unit}, found by the "
        f"{measurement.segmenter} segmenter"
        + f" (key frames: {measurement.key_frames})" * carried
        + ".",
        f"Times are from {measurement.time_source}.",
        f"Light drift is corrected from the {measurement.light_correction}."
        if measurement.light_correction
        else "Light drift is not corrected.",
    ]


def piece_table(measurement: Measurement) -> Table:
    """Each piece as it was last seen."""
    area, unit = ("area_mm2", "mm2") if measurement.mm_per_px else ("area_px", "px")
    pieces = measurement.table.groupby("piece")
    header = ["Piece", "Frames", f"Last area ({unit})", "Shrinkage", "L*", "a*", "b*", "Delta E"]
    return header, [
        [
            str(piece),
            str(frames),
            f"{last[area]:.0f}",
            f"{last['shrinkage']:z.1%}",
            *(f"{last[name]:z.1f}" for name in ("L_mean", "a_mean", "b_mean", "delta_e")),
        ]
        for (piece, last), frames in zip(pieces.last().iterrows(), pieces.size(), strict=True)
    ]
