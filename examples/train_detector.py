"""Train a HOG detector for your own object, with one round of hard negatives.

    pip install scikit-learn pillow
    python examples/train_detector.py OBJECTS BACKGROUNDS --window 64x64 -o mine.yml --try PHOTO

OBJECTS holds crops of the object, centred, with a margin of about an eighth of the height around
it. BACKGROUNDS holds photographs without it. tercel, its tool and cv2 all load the result.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from sklearn.svm import LinearSVC

import tercel

RANDOM_WINDOWS_PER_BACKGROUND = 20
HARD_WINDOWS_PER_BACKGROUND = 50
SVM_MARGIN = 1  # a background window that scores above minus this still shapes the detector
SOFTNESS = 0.05  # LinearSVC's C: descriptors are long and examples few, so fit them loosely

Pixels = NDArray[np.uint8]
Descriptors = NDArray[np.float32]


def read(path: Path) -> Pixels:
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def describe(hog: tercel.Hog, crops: list[Pixels]) -> Descriptors:
    width, height = np.broadcast_to(hog.window, 2)
    windows = tercel.resize_area(crops, width=width, height=height)
    return np.asarray(hog.compute(windows, order="rgb"))


def random_windows(hog: tercel.Hog, background: Pixels, random: np.random.Generator) -> Descriptors:
    corners = hog.windows(width=background.shape[1], height=background.shape[0]).reshape(-1, 2)
    chosen = random.permutation(corners)[:RANDOM_WINDOWS_PER_BACKGROUND]
    return np.asarray(hog.compute(background, locations=chosen, order="rgb"))


def hard_windows(detector: tercel.Hog, background: Pixels) -> Descriptors:
    """The windows, of any scale, that the detector is most inclined to take for the object."""
    found = detector.detect(
        background, threshold=-SVM_MARGIN, grouping="nms", overlap=0.7, order="rgb"
    )
    boxes = found.boxes[:HARD_WINDOWS_PER_BACKGROUND]
    return describe(detector, [background[y : y + h, x : x + w] for x, y, w, h in boxes])


def fit(hog: tercel.Hog, positives: Descriptors, negatives: Descriptors) -> tercel.Hog:
    labels = np.repeat([1, 0], [len(positives), len(negatives)])
    svm = LinearSVC(C=SOFTNESS, random_state=0).fit(np.vstack([positives, negatives]), labels)
    return dataclasses.replace(hog, weights=np.append(svm.coef_, svm.intercept_))


def train(hog: tercel.Hog, objects: list[Pixels], backgrounds: list[Pixels]) -> tercel.Hog:
    random = np.random.default_rng(0)
    positives = describe(hog, objects)
    easy = np.vstack([random_windows(hog, image, random) for image in backgrounds])
    first_attempt = fit(hog, positives, easy)
    hard = np.vstack([hard_windows(first_attempt, image) for image in backgrounds])
    print(f"{len(positives)} objects, {len(easy)} random and {len(hard)} hard negatives")
    return fit(hog, positives, np.vstack([easy, hard]))


def read_folder(folder: str) -> list[Pixels]:
    paths = sorted(Path(folder).glob("*"))
    images = [read(path) for path in paths if path.suffix.lower() in Image.registered_extensions()]
    if not images:
        raise argparse.ArgumentTypeError(f"there are no images in {folder}")
    return images


def window(text: str) -> tercel.Hog:
    width, height = map(int, text.split("x"))
    return tercel.Hog(window=(width, height))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("objects", type=read_folder)
    parser.add_argument("backgrounds", type=read_folder)
    parser.add_argument("--window", type=window, default="64x64", help="WxH, in multiples of 8")
    parser.add_argument("-o", "--output", type=Path, required=True, help=".yml, .xml or .json")
    parser.add_argument("--try", dest="photos", type=Path, nargs="+", default=[])
    arguments = parser.parse_args()

    train(arguments.window, arguments.objects, arguments.backgrounds).save(arguments.output)
    detector = tercel.Hog.load(arguments.output)
    for path in arguments.photos:
        boxes, scores = detector.detect(read(path), grouping="nms", order="rgb")
        for (x, y, width, height), score in zip(boxes, scores, strict=True):
            print(f"{path}: {width}x{height} at {x},{y} scores {score:.2f}")


if __name__ == "__main__":
    main()
