"""The pose model's error on Pointing'04, and by FairFace's groups on held-out faces."""

import argparse
import csv
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from sdk import HeadPoseEstimator
from sdk.data.sources import open_faces
from sdk.runtime.bundled import POSE_CHECKPOINT
from sdk.runtime.face import main_face
from sdk.runtime.rotation import Floats
from sdk.training.checkpoint import Checkpoint

POINTING_NAME = re.compile(r"personn?e?(\d\d)\d{3}([+-]\d+)([+-]\d+)")
LAST_PERSON_FOR_CHOOSING = 7
# A spreadsheet turned two of the ages into dates in some copies of the labels.
AGE_GROUPS = {"0-9": ("0-2", "3-9", "03-Sep"), "10-19": ("10-19", "Oct-19")}
AGE_GROUPS |= {"20-39": ("20-29", "30-39"), "40-59": ("40-49", "50-59")}


def pan_and_tilt(rotation: Floats) -> Floats:
    """Of where the face points, as Pointing'04's targets on a half sphere are named."""
    right, down, away = -rotation[:, 2]
    return np.asarray(np.degrees([np.arctan2(-right, -away), np.arcsin(-down)]))


def pointing04(estimator: HeadPoseEstimator, folder: Path) -> None:
    """With the detector's boxes. Straight up or down has no pan, so those images are left out."""
    errors, images = defaultdict(list), defaultdict[str, int](int)
    for file in sorted(folder.rglob("*.jpg")):
        if not (named := POINTING_NAME.match(file.name.lower())) or abs(int(named[2])) == 90:
            continue
        person, tilt, pan = map(int, named.groups())
        people = "1-7" if person <= LAST_PERSON_FOR_CHOOSING else "8-15"
        images[people] += 1
        if faces := estimator.estimate(file):
            errors[people].append(np.abs(pan_and_tilt(main_face(faces).rotation) - (pan, tilt)))
    for people, each in errors.items():
        pan_error, tilt_error = np.mean(each, axis=0)
        print(
            f"Pointing'04, people {people}: {len(each) / images[people]:.1%} of "
            f"{images[people]:,} found, pan {pan_error:.2f}°, tilt {tilt_error:.2f}°"
        )


def fairface(
    estimator: HeadPoseEstimator, checkpoint: Path, labels: Path, group_files: list[Path]
) -> None:
    """Against the CSV's model-labelled poses, on the faces that the checkpoint held out."""
    everyone, header = open_faces(labels), Checkpoint.load(checkpoint).header
    if everyone.labels_sha256() != header.labels_sha256:
        sys.exit(f"{checkpoint} did not train on {labels}, so its held-out faces are unknown")
    _, faces = everyone.split(header.config.training.validation_fraction)
    errors = np.empty(len(faces))
    for image, rows in faces.iter_images():
        poses = [
            (f.yaw, f.pitch, f.roll) for f in estimator.estimate(image, faces.boxes_xyxy[rows])
        ]
        errors[rows] = np.abs(poses - faces.angles[rows]).mean(axis=1)
    print(f"All {len(faces):,} held-out faces: {errors.mean():.2f}°")

    people: dict[str, dict[str, str]] = {}
    for file in group_files:
        with file.open(encoding="utf-8-sig", newline="") as table:
            people |= {row["file"]: row for row in csv.DictReader(table)}
    ages = {age: group for group, members in AGE_GROUPS.items() for age in members}
    groups = defaultdict(list)
    for name, error in zip(faces.names, errors, strict=True):
        if person := people.get("/".join(name.split("/")[-2:])):
            groups["race", person["race"]].append(error)
            groups["gender", person["gender"]].append(error)
            groups["age", ages.get(person["age"], "60 and over")].append(error)
    for (kind, group), each in sorted(groups.items()):
        margin = 1.96 * np.std(each, ddof=1) / np.sqrt(len(each))
        print(f"FairFace, {kind} {group}: {len(each)} faces, {np.mean(each):.2f}° ± {margin:.2f}°")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="an exported pose model; default: bundled")
    parser.add_argument("--checkpoint", type=Path, default=POSE_CHECKPOINT, help="the model's")
    parser.add_argument("--pointing04", type=Path, required=True, help="its folder")
    parser.add_argument("--labels", type=Path, required=True, help="the CSV that it trained on")
    parser.add_argument("--fairface", type=Path, nargs="+", required=True, help="its label files")
    options = parser.parse_args()
    estimator = HeadPoseEstimator(options.model)
    pointing04(estimator, options.pointing04)
    fairface(estimator, options.checkpoint, options.labels, options.fairface)


if __name__ == "__main__":
    main()
