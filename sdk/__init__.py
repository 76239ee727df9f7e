"""Head pose for edge and mobile devices.

Each name is imported when it is first used, so the runtime never loads a training framework.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sdk.runtime.errors import DataError, InputError, MissingExtraError, ModelError, SdkError
from sdk.runtime.extras import keras_backend, require_extra

if TYPE_CHECKING:
    from converters.export import export as export
    from converters.other_models.environment import setup_onnx2tf as setup_onnx2tf
    from converters.results import ExportResult as ExportResult
    from converters.results import GateError as GateError
    from sdk.data.download import download_aflw2000 as download_aflw2000
    from sdk.evaluation.data_check import DataCheck as DataCheck
    from sdk.evaluation.data_check import check_data as check_data
    from sdk.evaluation.evaluate import Evaluation as Evaluation
    from sdk.evaluation.evaluate import evaluate as evaluate
    from sdk.evaluation.inspection import inspect as inspect
    from sdk.evaluation.parts import evaluate_parser as evaluate_parser
    from sdk.evaluation.speed.benchmark import benchmark as benchmark
    from sdk.evaluation.speed.results import Benchmark as Benchmark
    from sdk.prediction.parse import parse as parse
    from sdk.prediction.predict import Prediction as Prediction
    from sdk.prediction.predict import predict as predict
    from sdk.runtime.backends import Delegate as Delegate
    from sdk.runtime.detection import Detection as Detection
    from sdk.runtime.detection import Detector as Detector
    from sdk.runtime.detection.others import Mtcnn as Mtcnn
    from sdk.runtime.detection.others import YuNet as YuNet
    from sdk.runtime.detection.single_shot import FaceDetector as FaceDetector
    from sdk.runtime.drawing import draw_axes as draw_axes
    from sdk.runtime.drawing import draw_faces as draw_faces
    from sdk.runtime.estimator import HeadPoseEstimator as HeadPoseEstimator
    from sdk.runtime.face import Face as Face
    from sdk.runtime.opentrack import Opentrack as Opentrack
    from sdk.runtime.parsing.masks import Parsing as Parsing
    from sdk.runtime.parsing.parser import FaceParser as FaceParser
    from sdk.runtime.parsing.parts import PARTS as PARTS
    from sdk.runtime.tracking.smoothing import Smoothing as Smoothing
    from sdk.runtime.tracking.tracker import Tracker as Tracker
    from sdk.runtime.video.camera import Camera as Camera
    from sdk.runtime.video.reading import Video as Video
    from sdk.training.labelling import LabellingResult as LabellingResult
    from sdk.training.labelling import label as label
    from sdk.training.train import TrainingResult as TrainingResult
    from sdk.training.train import train as train
    from web_demo.server import Demo as Demo

__all__ = [
    "PARTS",
    "Benchmark",
    "Camera",
    "DataError",
    "Delegate",
    "Detection",
    "Detector",
    "Face",
    "FaceDetector",
    "FaceParser",
    "HeadPoseEstimator",
    "InputError",
    "MissingExtraError",
    "ModelError",
    "Mtcnn",
    "Opentrack",
    "Parsing",
    "Prediction",
    "SdkError",
    "Smoothing",
    "Tracker",
    "Video",
    "YuNet",
    "benchmark",
    "draw_axes",
    "draw_faces",
    "inspect",
    "parse",
    "predict",
]

_MODULES_AND_EXTRAS = {
    "Video": ("sdk.runtime.video.reading", None),
    "Opentrack": ("sdk.runtime.opentrack", None),
    "predict": ("sdk.prediction.predict", None),
    "Prediction": ("sdk.prediction.predict", None),
    "Face": ("sdk.runtime.face", None),
    "Delegate": ("sdk.runtime.backends", None),
    "Detection": ("sdk.runtime.detection", None),
    "Detector": ("sdk.runtime.detection", None),
    "Mtcnn": ("sdk.runtime.detection.others", None),
    "YuNet": ("sdk.runtime.detection.others", None),
    "FaceDetector": ("sdk.runtime.detection.single_shot", None),
    "draw_faces": ("sdk.runtime.drawing", None),
    "Smoothing": ("sdk.runtime.tracking.smoothing", None),
    "Tracker": ("sdk.runtime.tracking.tracker", None),
    "Camera": ("sdk.runtime.video.camera", None),
    "HeadPoseEstimator": ("sdk.runtime.estimator", None),
    "draw_axes": ("sdk.runtime.drawing", None),
    "inspect": ("sdk.evaluation.inspection", None),
    "benchmark": ("sdk.evaluation.speed.benchmark", None),
    "Benchmark": ("sdk.evaluation.speed.results", None),
    "Evaluation": ("sdk.evaluation.evaluate", "eval"),
    "evaluate": ("sdk.evaluation.evaluate", "eval"),
    "DataCheck": ("sdk.evaluation.data_check", "eval"),
    "check_data": ("sdk.evaluation.data_check", "eval"),
    "download_aflw2000": ("sdk.data.download", "eval"),
    "LabellingResult": ("sdk.training.labelling", "eval"),
    "label": ("sdk.training.labelling", "eval"),
    "TrainingResult": ("sdk.training.train", "train"),
    "train": ("sdk.training.train", "train"),
    "FaceParser": ("sdk.runtime.parsing.parser", None),
    "Parsing": ("sdk.runtime.parsing.masks", None),
    "PARTS": ("sdk.runtime.parsing.parts", None),
    "parse": ("sdk.prediction.parse", None),
    "evaluate_parser": ("sdk.evaluation.parts", "eval"),
    "Demo": ("web_demo.server", "demo"),
    "ExportResult": ("converters.results", None),
    "GateError": ("converters.results", None),
    "export": ("converters.export", "export"),
    "setup_onnx2tf": ("converters.other_models.environment", "export"),
}

# Otherwise ONNX Runtime sends usage events to Microsoft. It reads this once, when it is loaded.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name not in _MODULES_AND_EXTRAS:
        raise AttributeError(f"module 'sdk' has no attribute {name!r}")
    module, extra = _MODULES_AND_EXTRAS[name]
    if extra == "train" and keras_backend() == "jax":
        extra = "jax"
    if extra:
        require_extra(extra, name)
    return getattr(import_module(module), name)
