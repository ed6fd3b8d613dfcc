"""`--out` replaces our own results, and any other file only with `--overwrite`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from zipfile import BadZipFile, ZipFile

from typer import Option

from seqdis.core import InputError, Registry
from seqdis.data.cache_home import cache_home

OverwriteOption = Annotated[
    bool, Option("--overwrite", help="Replace --out even if seqdis did not write it.")
]

# What the first lines of a result, or the entries of an .npz, can only be if we wrote them.
_OUR_OPENINGS = re.compile(
    rb"sequence,(time,)?(policy,(name,)?)?[pz]_0(,[pz]_\d+)*(,filled)?\r?\n"
    rb"|sequence,start,end,duration,(seconds,)?policy(,name)?(,z_\d+)*\r?\n"
    rb"|(unit,group,)?measure,policy,(name,)?to,"
    rb"|<!doctype html>.*<title>[^<]* \xc2\xb7 seqdis</title>"
    rb"|policy.npy,probability.npy(,mean.npy,log_std.npy)?$"
    rb"|sequence.npy,lengths.npy,time.npy,policy.npy,",
    re.DOTALL,
)
_OPENING_BYTES = 2**16


def check_replaceable(out: Path, overwrite: bool) -> None:
    try:
        if overwrite or not out.is_file() or not out.stat().st_size or _is_ours(out):
            return
    except OSError as error:
        raise InputError(f"--out {out} cannot be read: {error.strerror}.") from error
    raise InputError(
        f"This would replace {out}, which is not known as a result of seqdis. "
        "Choose another --out, or add --overwrite."
    )


def save(result: object, out: Path, registry: Registry) -> None:
    """Write a result, and remember it by its hash.

    Generated or exported data looks just like a user's recording, so nothing else can tell.
    """
    from seqdis.core import write

    write(result, out, registry=registry)
    # Without a cache the result is still good, and replacing it just takes --overwrite.
    with suppress(OSError):
        (receipt := _receipt(out)).parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _is_ours(path: Path) -> bool:
    return bool(_OUR_OPENINGS.match(_opening(path))) or _receipt(path).exists()


def _opening(path: Path) -> bytes:
    with suppress(BadZipFile), ZipFile(path) as archive:
        return ",".join(archive.namelist()).encode()
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES)


def _receipt(path: Path) -> Path:
    from seqdis.core.storage.digests import of_file

    return cache_home("written") / of_file(path)
