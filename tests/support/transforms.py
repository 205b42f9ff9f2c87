"""Comparing plane transforms."""

import cv2
import numpy as np


def moved(points, matrix):
    return cv2.perspectiveTransform(np.float64(points)[None], np.float64(matrix))[0]


def distance_between(first, second, width=800, height=640):
    """The mean over an image, by default of the graffiti photographs' size."""
    grid = np.mgrid[0:width:20, 0:height:20].reshape(2, -1).T
    return np.linalg.norm(moved(grid, first) - moved(grid, second), axis=1).mean()
