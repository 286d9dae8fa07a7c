"""The features of pieces from scikit-image, as a reference, and from drysim."""

import cv2
import numpy as np
from skimage.color import rgb2lab
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import regionprops

from drysim import vision
from drysim.vision.texture import LEVELS

_PROPERTIES = {
    "mean": "mean",
    "contrast": "contrast",
    "asm": "ASM",
    "correlation": "correlation",
    "entropy": "entropy",
    "idm": "homogeneity",
}


def with_scikit_image(image, labels):
    """The same features, as a careful user would get them: from each piece's own pixels only."""
    rows = []
    for region in regionprops(labels):
        crop, inside = image[region.slice], region.image
        rgb, length = crop[inside], region.perimeter_crofton
        row = {"area_px": region.area, "perimeter_px": length}
        row["y_px"], row["x_px"] = region.centroid
        row["circularity"] = 4 * np.pi * region.area / length**2
        for names, values in ((("red", "green", "blue"), rgb), ("Lab", rgb2lab(rgb))):
            for name, mean, std in zip(names, values.mean(0), values.std(0), strict=True):
                row[f"{name}_mean"], row[f"{name}_std"] = mean, std
        grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) // (256 // LEVELS)
        grey[~inside] = LEVELS
        counts = graycomatrix(grey, [1], np.arange(4) * np.pi / 4, LEVELS + 1, symmetric=True)
        for name, theirs in _PROPERTIES.items():
            row[f"glcm_{name}"] = graycoprops(counts[:LEVELS, :LEVELS], theirs).mean()
        rows.append(row)
    return rows


def with_drysim(image, labels):
    return [vision.piece_features(image, mask) for mask in vision.masks_of(labels).values()]
