"""The run folder: its files, its format version, and who may write to it."""

import hashlib
import json
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile
from zlib import error as ZlibError

import attrs
import cattrs
import numpy as np
import tomli_w
from attrs import frozen
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor

from seqdis.core.config import RunConfig
from seqdis.core.description import DataDescription
from seqdis.core.errors import InputError
from seqdis.core.files import PARTIAL, atomic
from seqdis.core.sequences import Sequences
from seqdis.core.settings import Settings, read_toml
from seqdis.core.tensor_files import from_bytes, to_bytes

FORMAT = 1

MANIFEST = "run.json"
CONFIG = "config.toml"
WEIGHTS = "model.safetensors"
CHECKPOINT = "resume.safetensors"
LOG = "metrics.jsonl"
HELD_OUT = "held_out.npz"
EVALUATION = "evaluation.json"
PREVIEW = "preview.gif"
REPORT = "report.html"
NAMES = "names.json"
# The manifest goes last, so that an interrupted clean-up still leaves a recognisable run.
OWN_FILES = (
    WEIGHTS,
    CHECKPOINT,
    LOG,
    HELD_OUT,
    EVALUATION,
    PREVIEW,
    REPORT,
    NAMES,
    CONFIG,
    MANIFEST,
)
_LOCK = ".lock"

_PACKAGES = ("seqdis", "seqdis-core", "seqdis-data", "seqdis-seqvae", "torch", "numpy")
_DAMAGE = (
    *(OSError, ValueError, KeyError, TypeError, EOFError),
    *(SafetensorError, BadZipFile, ZlibError, cattrs.BaseValidationError),
)


def _installed_versions() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions


@frozen(kw_only=True)
class Manifest:
    """The content of `run.json`.

    Attributes:
        data_digest: Hash of the sequences, by which a resume knows that they are the same.
        split: Indices of the sequences in each part. One that is split by time is in several.
        stretches: Of a user's data, each part as [id, first step, the step after the last].
        notices: What was left out, masked or assumed in reading the data.
        weights_digest: Hash of the weights file. None until training has ended.
    """

    format: int = FORMAT
    versions: dict[str, str] = attrs.Factory(_installed_versions)
    data: DataDescription
    data_digest: str
    split: dict[str, list[int]]
    stretches: dict[str, list[tuple[str, int, int]]] = attrs.Factory(dict)
    notices: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    steps_per_second: float | None = None
    weights_digest: str | None = None


class RunFolder:
    """Reads and writes the files of one run. A damaged file is refused by name."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def fresh(cls, parent: Path, stem: str) -> Self:
        """Make the first of `stem-1`, `stem-2`, … that does not exist."""
        for number in count(1):
            try:
                (path := parent / f"{stem}-{number}").mkdir(parents=True)
            except FileExistsError:
                continue
            return cls(path)
        raise AssertionError("count() has no end")

    @property
    def resume_command(self) -> str:
        return f"seqdis train --out {shlex.quote(str(self.path))} --resume"

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def files(self) -> list[str]:
        """List the files that writing a run here would replace."""
        return [name for name in OWN_FILES if self.has(name)]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder and be its only writer."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"Another training is writing to {self.path}.") from error
        with held:
            for leftover in self.path.glob(f"{PARTIAL}*"):
                leftover.unlink()
            yield

    def clear(self) -> None:
        """Delete the run's own files, and no others."""
        for name in OWN_FILES:
            (self.path / name).unlink(missing_ok=True)

    def write_manifest(self, manifest: Manifest) -> None:
        self._write(MANIFEST, json.dumps(attrs.asdict(manifest)).encode())

    def read_manifest(self) -> Manifest:
        if not self.has(MANIFEST):
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}.")
        with self._reading(MANIFEST) as path:
            content = json.loads(path.read_bytes())
            if content["format"] != FORMAT:
                raise InputError(
                    f"{path} has format {content['format']}, but this seqdis reads format "
                    f"{FORMAT}. Upgrade seqdis."
                )
            return cattrs.structure(content, Manifest)

    def write_config(self, config: RunConfig) -> None:
        # TOML has no null, and leaving a key out would bring back a preset's value.
        tree = attrs.asdict(config, value_serializer=lambda _, __, v: "none" if v is None else v)
        self._write(CONFIG, tomli_w.dumps(tree).encode())

    def read_config(self) -> Settings:
        return read_toml(self.path / CONFIG)

    def write_weights(self, weights: Mapping[str, Tensor]) -> str:
        """Return the digest of the file."""
        content = to_bytes(weights)
        self._write(WEIGHTS, content)
        return hashlib.sha256(content).hexdigest()

    def read_weights(self, digest: str) -> dict[str, Tensor]:
        with self._reading(WEIGHTS) as path:
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() != digest:
                raise ValueError("it was cut off or changed after training")
            return from_bytes(content)

    def write_checkpoint(self, tensors: Mapping[str, Tensor], state: Mapping[str, Any]) -> None:
        """Save both in one file, the JSON in its header, so that they cannot fall out of step."""
        self._write(CHECKPOINT, to_bytes(tensors, {"state": json.dumps(state)}))

    def read_checkpoint(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        with self._reading(CHECKPOINT) as path, safe_open(path, "pt") as file:
            return from_bytes(path.read_bytes()), json.loads(file.metadata()["state"])

    def write_log(self, records: Iterable[Mapping[str, Any]]) -> None:
        self._write(LOG, "".join(json.dumps(record) + "\n" for record in records).encode())

    def write_evaluation(self, evaluation: Mapping[str, Any]) -> None:
        self._write(EVALUATION, json.dumps(evaluation, indent=2).encode())

    def read_evaluation(self) -> dict[str, Any]:
        with self._reading(EVALUATION) as path:
            return dict(json.loads(path.read_bytes()))

    def write_names(self, names: Iterable[str]) -> None:
        self._write(NAMES, json.dumps(list(names)).encode())

    def read_names(self, policies: int) -> tuple[str, ...]:
        if not self.has(NAMES):
            return ()
        with self._reading(NAMES) as path:
            names = cattrs.structure(json.loads(path.read_bytes()), tuple[str, ...])
            if len(names) not in (0, policies):
                raise ValueError(f"it has {len(names)} names for {policies} policies")
            return names

    def write_held_out(self, sequences: Sequences) -> None:
        parts = attrs.asdict(sequences, recurse=False, filter=lambda _, part: part is not None)
        with atomic(self.path / HELD_OUT) as temporary:
            np.savez_compressed(temporary, allow_pickle=False, **parts)

    def read_held_out(self) -> Sequences:
        with self._reading(HELD_OUT) as path, np.load(path, allow_pickle=False) as file:
            parts = dict(file)
            for part in attrs.fields(Sequences):
                if part.default == () and part.name in parts:
                    parts[part.name] = tuple(parts[part.name].tolist())
            if "rate" in parts:
                parts["rate"] = float(parts["rate"])
            return Sequences(**parts)

    def _write(self, name: str, content: bytes) -> None:
        with atomic(self.path / name) as temporary:
            temporary.write_bytes(content)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self.path / name
        if not path.is_file():
            raise InputError(f"{path} is missing.")
        try:
            yield path
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged: {error}.") from error
