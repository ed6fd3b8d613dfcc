"""Train and load runs, and the protocols that plugins meet."""

from typing import TYPE_CHECKING

from seqdis.core.lazy import lazy_exports

if TYPE_CHECKING:
    from seqdis.core.config.sections import DataConfig, ModelConfig, Preset, TrainConfig
    from seqdis.core.data.batch import Batch, BatchSource
    from seqdis.core.data.description import DataDescription
    from seqdis.core.data.sequences import Sequences
    from seqdis.core.data.split import Split
    from seqdis.core.data.survey import Survey
    from seqdis.core.data.tabular import Tabular
    from seqdis.core.errors import InputError, SeqdisError, TrainingError
    from seqdis.core.evaluation import Evaluation
    from seqdis.core.findings import Findings
    from seqdis.core.inference.discovered import Level
    from seqdis.core.inference.factors import EncodesFactors, Factors, Traversal
    from seqdis.core.inference.live import Live
    from seqdis.core.inference.policies import InfersPolicies, Policies
    from seqdis.core.inference.reconstruction import Reconstructs
    from seqdis.core.inference.segments import Segments, SegmentsPolicies
    from seqdis.core.inference.simulation import Simulation
    from seqdis.core.inference.simulator import RollsOut, Simulator
    from seqdis.core.launch import train
    from seqdis.core.model import Fit, Losses, Model, Objective, Pretrained, Stage
    from seqdis.core.reading.dataset import Dataset, Truth
    from seqdis.core.registry.component import Component
    from seqdis.core.registry.plugins import hookimpl
    from seqdis.core.registry.registry import Registry
    from seqdis.core.run import Run, load
    from seqdis.core.section import Section, Subject
    from seqdis.core.storage.files import write
    from seqdis.core.storage.migration import StoredRun
    from seqdis.core.training.trainer import Progress

__all__ = [
    "Batch",
    "BatchSource",
    "Component",
    "DataConfig",
    "DataDescription",
    "Dataset",
    "EncodesFactors",
    "Evaluation",
    "Factors",
    "Findings",
    "Fit",
    "InfersPolicies",
    "InputError",
    "Level",
    "Live",
    "Losses",
    "Model",
    "ModelConfig",
    "Objective",
    "Policies",
    "Preset",
    "Pretrained",
    "Progress",
    "Reconstructs",
    "Registry",
    "RollsOut",
    "Run",
    "Section",
    "Segments",
    "SegmentsPolicies",
    "SeqdisError",
    "Sequences",
    "Simulation",
    "Simulator",
    "Split",
    "Stage",
    "StoredRun",
    "Subject",
    "Survey",
    "Tabular",
    "TrainConfig",
    "TrainingError",
    "Traversal",
    "Truth",
    "hookimpl",
    "load",
    "train",
    "write",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "data.batch": ("Batch", "BatchSource"),
        "registry.component": ("Component",),
        "config.sections": ("DataConfig", "ModelConfig", "Preset", "TrainConfig"),
        "reading.dataset": ("Dataset", "Truth"),
        "data.description": ("DataDescription",),
        "errors": ("InputError", "SeqdisError", "TrainingError"),
        "evaluation": ("Evaluation",),
        "findings": ("Findings",),
        "inference.factors": ("EncodesFactors", "Factors", "Traversal"),
        "storage.files": ("write",),
        "inference.simulation": ("Simulation",),
        "inference.simulator": ("RollsOut", "Simulator"),
        "registry.plugins": ("hookimpl",),
        "inference.discovered": ("Level",),
        "inference.live": ("Live",),
        "model": ("Fit", "Losses", "Model", "Objective", "Pretrained", "Stage"),
        "inference.policies": ("InfersPolicies", "Policies"),
        "registry.registry": ("Registry",),
        "run": ("Run", "load"),
        "section": ("Section", "Subject"),
        "inference.segments": ("Segments", "SegmentsPolicies"),
        "data.sequences": ("Sequences",),
        "data.split": ("Split",),
        "data.survey": ("Survey",),
        "storage.migration": ("StoredRun",),
        "data.tabular": ("Tabular",),
        "inference.reconstruction": ("Reconstructs",),
        "launch": ("train",),
        "training.trainer": ("Progress",),
    },
)
