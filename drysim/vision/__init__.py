"""From photos or video of a tray to each piece's colour, shape and texture over time."""

from drysim.vision.colorimetry import delta_e_1976, delta_e_2000, to_lab
from drysim.vision.feature_table import Measurement
from drysim.vision.features import masked_crop, piece_features
from drysim.vision.frames import Frame, Frames, Skipped, open_frames
from drysim.vision.images import read_image
from drysim.vision.labels import Labelled, read_labelled
from drysim.vision.masks import Box, Mask, masks_of
from drysim.vision.measurer import Measured, Measurer, measure
from drysim.vision.observers import CropWriter, MaskWriter, OverlaySampler
from drysim.vision.scoring import Score, score
from drysim.vision.segmenters import PieceFilter, Segmenter, make_segmenter
from drysim.vision.training import Training, hold_out, sam_labelled, train

__all__ = [
    "Box",
    "CropWriter",
    "Frame",
    "Frames",
    "Labelled",
    "Mask",
    "MaskWriter",
    "Measured",
    "Measurement",
    "Measurer",
    "OverlaySampler",
    "PieceFilter",
    "Score",
    "Segmenter",
    "Skipped",
    "Training",
    "delta_e_1976",
    "delta_e_2000",
    "hold_out",
    "make_segmenter",
    "masked_crop",
    "masks_of",
    "measure",
    "open_frames",
    "piece_features",
    "read_image",
    "read_labelled",
    "sam_labelled",
    "score",
    "to_lab",
    "train",
]
