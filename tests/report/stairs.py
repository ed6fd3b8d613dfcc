"""A stranger's model whose policies are known exactly: stay level, climb, or descend."""

import base64
import json
import re
import zlib

import numpy as np
import torch
from torch import nn

from seqdis.core import (
    Component,
    DataConfig,
    Losses,
    Model,
    ModelConfig,
    Preset,
    Registry,
    TrainConfig,
)
from seqdis.core.schedules import Piecewise

# What each policy adds to every value at each step, in the user's units.
RISES = np.array([0, 4, -4])
HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)> $a_$"


class Stairs(Model):
    policies = 3

    def __init__(self, config, description, registry):
        super().__init__()
        self.idle = nn.Parameter(torch.ones(()))
        self.rises = torch.tensor(RISES / (*description.scale, 255)[0], dtype=torch.float32)

    def loss(self, batch):
        return Losses(terms={"idle": self.idle.square()})

    def stages(self, train):
        return [self.plain_stage(train, 2, Piecewise((0, 0.1)), name="only")]

    def policy_costs(self, batch):
        rise = batch.values.flatten(2)[..., 0].diff(dim=1)
        rise = torch.cat([rise[:, :1], rise], 1)
        return 50 * ((rise[..., None] - self.rises) / self.rises[1]).square()

    def policy_posterior(self, batch):
        return (-self.policy_costs(batch).sum(1)).softmax(-1)

    def policy_path(self, batch):
        costs = self.policy_costs(batch)
        return costs.argmin(-1), (-costs).softmax(-1)

    def roll_out(self, context, steps, *, policy, temperature):
        rises = self.rises[policy] + temperature * self.rises[1] * torch.randn(policy.shape)
        last = context.values[:, -1:]
        return last + rises.cumsum(1).reshape(*policy.shape, *[1] * (last.ndim - 2))


def stairs_registry(installed=Registry.installed):
    registry = installed()
    preset = Preset(
        model=ModelConfig(name="stairs"),
        data=DataConfig(source="<memory>"),
        train=TrainConfig(steps=4, batch_size=2, log_every=1, device="cpu"),
    )
    registry.add(Component(kind="model", name="stairs", target=Stairs))
    registry.add(Component(kind="preset", name="stairs", target=preset))
    return registry


def planted_path(random, bouts=30, lengths=(8, 8, 8)):
    """Return the policy of each step. No bout has the policy of the one before."""
    order = random.integers(1, 3, bouts).cumsum() % 3
    return order.repeat(2 + random.poisson(np.array(lengths)[order]))


def write_study(file, paths, labels=None):
    """Write a table that climbs along each of the `paths`, which are keyed by sequence."""
    lines = ["sequence,time,height" + ",label" * bool(labels)]
    for name, path in paths.items():
        for time, (height, policy) in enumerate(zip(RISES[path].cumsum(), path, strict=True)):
            lines.append(f"{name},{time},{height}" + (f",{labels[policy]}" if labels else ""))
    file.write_text("\n".join(lines), encoding="utf-8")
    return file


def media_of(page):
    """Return the clips that a page holds, by the name of their section."""
    found = {}
    for title, body in re.findall(r'<section [^>]*aria-label="(.*?)">(.*?)</section>', page, re.S):
        for content in re.findall(r'<script type="application/json">(.*?)</script>', body):
            found[title] = json.loads(content)
    return found


def unpacked(packed):
    """Return (rows, columns), by the description of the format and in plain Python."""
    planes = zlib.decompress(base64.b64decode(packed["bytes"]))
    count, level, values = len(planes) // packed["width"], 0, []
    for index in range(count):
        folded = int.from_bytes(planes[index::count], "little")
        level += -(folded + 1) // 2 if folded % 2 else folded // 2
        values.append(level + packed["zero"] if level else np.nan)
    return np.reshape(values, (-1, packed["rows"])).T


def titles(page):
    assert "could not be made" not in page
    return re.findall(r"<h2>(.*?)</h2>", page)
