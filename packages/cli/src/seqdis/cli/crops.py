"""`data inspect --crops`: a short training of the subject's mask, shown as a contact sheet."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from seqdis.cli.output import console
from seqdis.cli.progress import training_bars
from seqdis.core import InputError, train
from seqdis.core.config.settings import Settings
from seqdis.core.storage.files import result_file
from seqdis.seqvae.generators.followed_subject.contact_sheet import contact_sheet


def draw_crops(data: str, settings: Settings, out: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".png" or not out.parent.is_dir():
        raise InputError(f"--crops must name a .png in a folder that exists, not {out}.")
    if out.exists() and not overwrite:
        raise InputError(f"--crops would replace {out}. Choose another name, or add --overwrite.")
    with TemporaryDirectory() as scratch, training_bars() as bars:
        # A short training shows what would be followed.
        options = {"model.scout_steps": 400, **settings, "model.follow": True, "model.policies": 1}
        run = train(data=data, settings=options, out=scratch, progress=bars, generator=False)
        with result_file(out) as temporary:
            Image.fromarray(contact_sheet(run, run.read(data))).save(temporary)
    console(stderr=True).print(f"The crops and their masks are in {out}", soft_wrap=True)
