"""The run folder: its files, its format version, and who may write to it."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile
from zlib import error as ZlibError

import attrs
import cattrs
import numpy as np
import tomli_w
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.tensor_files import from_bytes, to_bytes
from seqdis.core.config.sections import RunConfig
from seqdis.core.config.settings import Settings, read_toml
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError
from seqdis.core.findings import Findings
from seqdis.core.shell import quoted
from seqdis.core.storage import digests
from seqdis.core.storage.files import PARTIAL, atomic
from seqdis.core.storage.manifest import FORMAT, Manifest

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
EXAMPLES = "taught_examples.csv"
TAUGHT_STEPS = "taught_steps.npy"
PROPOSALS = "proposals.csv"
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
    EXAMPLES,
    TAUGHT_STEPS,
    PROPOSALS,
    CONFIG,
    MANIFEST,
)
_LOCK = ".lock"
# Holds files that replace the folder's own all at once. Readers prefer them until they are moved.
_REPLACEMENT = ".replacement"
_OWN = "digest"

_DAMAGE = (
    *(OSError, ValueError, KeyError, TypeError, EOFError),
    *(SafetensorError, BadZipFile, ZlibError, cattrs.BaseValidationError),
)


class RunFolder:
    """Reads and writes the files of one run. A damaged file is refused by name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._digests: Mapping[str, str] | None = None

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
        return f"seqdis train --out {quoted(self.path)} --resume"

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
                if leftover.is_dir():
                    shutil.rmtree(leftover)
                else:
                    leftover.unlink()
            self._move_replacement()
            yield

    @contextmanager
    def replacing(self) -> Iterator[Self]:
        """Yield an empty folder, whose files then replace this locked one's, all or none."""
        (staged := self.path / f"{PARTIAL}{_REPLACEMENT}").mkdir()
        yield type(self)(staged)
        staged.rename(self.path / _REPLACEMENT)
        self._digests = None
        self._move_replacement()

    def clear(self) -> None:
        """Delete the run's own files, and no others."""
        self._digests = None
        for name in OWN_FILES:
            (self.path / name).unlink(missing_ok=True)

    def write_manifest(self, manifest: Manifest) -> None:
        content = attrs.asdict(manifest) | {"format": FORMAT}
        self._write(MANIFEST, json.dumps(content | {_OWN: digests.of_content(content)}).encode())
        self._digests = manifest.digests

    def read_manifest(self) -> Manifest:
        if not self.has(MANIFEST):
            raise InputError(f"{self.path} is not a run folder: it has no {MANIFEST}.")
        with self._reading(MANIFEST) as path:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {content['format']}, but this seqdis reads formats up "
                    f"to {FORMAT}. Upgrade seqdis."
                )
            digests.check(content.pop(_OWN, None), digests.of_content(content))
            manifest = cattrs.structure(content, Manifest)
        self._digests = manifest.digests
        return manifest

    def write_config(self, config: RunConfig) -> str:
        """Return the digest of the content."""
        # TOML has no null, and leaving a key out would bring back a preset's value.
        tree = attrs.asdict(config, value_serializer=lambda _, __, v: "none" if v is None else v)
        return self._write_toml(tree)

    def write_settings(self, settings: Settings) -> str:
        """Write a config as `read_config` returned it, and return the digest of the content."""
        tree: dict[str, Any] = {}
        for key, value in settings.items():
            *tables, name = key.split(".")
            reduce(lambda table, own: table.setdefault(own, {}), tables, tree)[name] = value
        return self._write_toml(tree)

    def read_config(self) -> Settings:
        with self._reading(CONFIG) as path:
            settings = read_toml(path)
            self._check(CONFIG, digests.of_content(settings))
            return settings

    def write_weights(self, weights: Mapping[str, Any]) -> str:
        """Return the digest of the file."""
        content = to_bytes(weights)
        self._write(WEIGHTS, content)
        return digests.of_bytes(content)

    def read_weights(self, digest: str) -> bytes:
        with self._reading(WEIGHTS) as path:
            content = path.read_bytes()
            digests.check(digest, digests.of_bytes(content))
            return content

    def write_checkpoint(self, tensors: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        """Save both in one file, the JSON in its header, so that they cannot fall out of step."""
        header = {"state": json.dumps(state), _OWN: digests.of_content(state, tensors)}
        self._write(CHECKPOINT, to_bytes(tensors, header))

    def read_checkpoint(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        with self._reading(CHECKPOINT) as path, safe_open(path, "pt") as file:
            header = file.metadata()
            tensors, state = from_bytes(path.read_bytes()), json.loads(header["state"])
            digests.check(header.get(_OWN), digests.of_content(state, tensors))
            return tensors, state

    def write_log(self, records: list[dict[str, Any]]) -> None:
        self._write(LOG, "".join(json.dumps(record) + "\n" for record in records).encode())

    def read_log(self) -> list[dict[str, Any]]:
        with self._reading(LOG) as path:
            records = [dict(json.loads(line)) for line in path.read_bytes().splitlines()]
            self._check(LOG, digests.of_content(records))
            return records

    def write_evaluation(self, findings: Findings) -> None:
        content = attrs.asdict(findings.without_descriptions()) | {"format": FORMAT}
        self._write(EVALUATION, json.dumps(content, indent=2).encode())

    def read_evaluation(self) -> tuple[Findings, int]:
        """Return it without descriptions, and its format, as an older run can be evaluated anew."""
        with self._reading(EVALUATION) as path:
            content = dict(json.loads(path.read_bytes()))
            return cattrs.structure(content, Findings), int(content.get("format", 1))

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

    def write_held_out(self, sequences: Sequences) -> str:
        """Return the digest of the file."""
        parts = attrs.asdict(sequences, recurse=False, filter=lambda _, part: part is not None)
        with atomic(self.path / HELD_OUT) as temporary:
            np.savez_compressed(temporary, allow_pickle=False, **parts)
        return digests.of_file(self.path / HELD_OUT)

    def read_held_out(self) -> Sequences:
        with self._reading(HELD_OUT) as path, np.load(path, allow_pickle=False) as file:
            self._check(HELD_OUT, digests.of_file(path))
            parts = dict(file)
            for part in attrs.fields(Sequences):
                if part.default == () and part.name in parts:
                    parts[part.name] = tuple(parts[part.name].tolist())
            if "rate" in parts:
                parts["rate"] = float(parts["rate"])
            return Sequences(**parts)

    def write_taught_steps(self, marks: Array) -> str:
        """Return the digest of the file."""
        with atomic(self.path / TAUGHT_STEPS) as temporary:
            np.save(temporary, marks, allow_pickle=False)
        return digests.of_file(self.path / TAUGHT_STEPS)

    def read_taught_steps(self) -> Array:
        with self._reading(TAUGHT_STEPS) as path:
            self._check(TAUGHT_STEPS, digests.of_file(path))
            return np.load(path, allow_pickle=False)

    def _move_replacement(self) -> None:
        if (replacement := self.path / _REPLACEMENT).is_dir():
            for file in replacement.iterdir():
                file.replace(self.path / file.name)
            replacement.rmdir()

    def _write_toml(self, tree: Mapping[str, Any]) -> str:
        # TOML cannot hold a path that is not Unicode. Such data counts as moved.
        self._write(CONFIG, tomli_w.dumps(tree).encode(errors="replace"))
        return digests.of_content(read_toml(self.path / CONFIG))

    def _check(self, name: str, found: str) -> None:
        if self._digests is None and self.has(MANIFEST):
            self.read_manifest()
        digests.check((self._digests or {}).get(name), found)

    def _write(self, name: str, content: bytes) -> None:
        with atomic(self.path / name) as temporary:
            temporary.write_bytes(content)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        newer = self.path / _REPLACEMENT / name
        path = newer if newer.is_file() else self.path / name
        if not path.is_file():
            raise InputError(f"{path} is missing.")
        try:
            yield path
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged: {error}.") from error
