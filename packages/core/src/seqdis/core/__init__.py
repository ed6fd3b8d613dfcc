"""Train and load runs, and the protocols that plugins meet."""

from typing import TYPE_CHECKING

from seqdis.core.lazy import lazy_exports

if TYPE_CHECKING:
    from seqdis.core.batch import Batch, BatchSource
    from seqdis.core.component import Component
    from seqdis.core.config import DataConfig, ModelConfig, Preset, TrainConfig
    from seqdis.core.dataset import Dataset
    from seqdis.core.description import DataDescription
    from seqdis.core.errors import InputError, SeqdisError, TrainingError
    from seqdis.core.evaluation import Evaluation, Findings
    from seqdis.core.factors import EncodesFactors, Factors, Traversal
    from seqdis.core.files import write
    from seqdis.core.generation import RollsOut
    from seqdis.core.hookspecs import hookimpl
    from seqdis.core.model import Losses, Model, Objective, Stage
    from seqdis.core.policies import InfersPolicies, Policies, SegmentsPolicies
    from seqdis.core.registry import Registry
    from seqdis.core.run import Run, load
    from seqdis.core.section import Section, Subject
    from seqdis.core.segments import Segments
    from seqdis.core.sequences import Sequences
    from seqdis.core.split import Split
    from seqdis.core.training.launch import train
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
    "InfersPolicies",
    "InputError",
    "Losses",
    "Model",
    "ModelConfig",
    "Objective",
    "Policies",
    "Preset",
    "Progress",
    "Registry",
    "RollsOut",
    "Run",
    "Section",
    "Segments",
    "SegmentsPolicies",
    "SeqdisError",
    "Sequences",
    "Split",
    "Stage",
    "Subject",
    "TrainConfig",
    "TrainingError",
    "Traversal",
    "hookimpl",
    "load",
    "train",
    "write",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "batch": ("Batch", "BatchSource"),
        "component": ("Component",),
        "config": ("DataConfig", "ModelConfig", "Preset", "TrainConfig"),
        "dataset": ("Dataset",),
        "description": ("DataDescription",),
        "errors": ("InputError", "SeqdisError", "TrainingError"),
        "evaluation": ("Evaluation", "Findings"),
        "factors": ("EncodesFactors", "Factors", "Traversal"),
        "files": ("write",),
        "generation": ("RollsOut",),
        "hookspecs": ("hookimpl",),
        "model": ("Losses", "Model", "Objective", "Stage"),
        "policies": ("InfersPolicies", "Policies", "SegmentsPolicies"),
        "registry": ("Registry",),
        "run": ("Run", "load"),
        "section": ("Section", "Subject"),
        "segments": ("Segments",),
        "sequences": ("Sequences",),
        "split": ("Split",),
        "training.launch": ("train",),
        "training.trainer": ("Progress",),
    },
)
