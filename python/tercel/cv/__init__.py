"""tercel under cv2's names, arguments, defaults and return shapes.

A script moves over by changing `cv2.` to `cv.` on the calls that are here. TERCEL_DEVICE chooses
the device. An option that tercel lacks raises NotImplementedError.
"""

from typing import Any

from tercel import DeviceError
from tercel.cv import xfeatures2d as xfeatures2d
from tercel.cv._constants import *
from tercel.cv._hog import HOGDescriptor as HOGDescriptor
from tercel.cv._hog import groupRectangles as groupRectangles
from tercel.cv._images import HuMoments as HuMoments
from tercel.cv._images import integral as integral
from tercel.cv._images import integral2 as integral2
from tercel.cv._images import minMaxLoc as minMaxLoc
from tercel.cv._images import moments as moments
from tercel.cv._images import norm as norm
from tercel.cv._images import resize as resize
from tercel.cv._matching import BFMatcher as BFMatcher
from tercel.cv._matching import findHomography as findHomography
from tercel.cv._records import record_class

#: For `except cv.error:`.
error = (ValueError, TypeError, NotImplementedError, OSError, DeviceError)

BFMatcher_create = BFMatcher.create
HOGDescriptor_getDefaultPeopleDetector = HOGDescriptor.getDefaultPeopleDetector
HOGDescriptor_getDaimlerPeopleDetector = HOGDescriptor.getDaimlerPeopleDetector


def __getattr__(name: str) -> Any:
    """The records are found on first use, since that may import cv2."""
    if name in ("KeyPoint", "DMatch"):
        return record_class(name)
    if name == "KeyPoint_convert":
        return record_class("KeyPoint").convert
    raise AttributeError(f"tercel.cv has no {name!r}; for what tercel does not do, keep using cv2")
