import numpy as np
import pytest
import scipy.linalg
import torch
from toys import TINY, drifting_blobs

from seqdis.core import InputError, Sequences, train
from seqdis.seqvae.metrics.frechet.extractors import fid_inception, open_extractor
from seqdis.seqvae.metrics.frechet.metric import frechet_distance

# The standard I3D file is TorchScript.
pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit")
CLIPS = Sequences.from_array(*drifting_blobs(16, 20))


def with_moments(mean, std, count=50):
    """Return samples whose mean and diagonal covariance are exactly these."""
    noise = torch.randn(count, len(mean), dtype=torch.float64)
    white = torch.linalg.qr(noise - noise.mean(0)).Q * (count - 1) ** 0.5
    return white * torch.tensor(std) + torch.tensor(mean)


def test_diagonal_gaussians_have_the_closed_form():
    first, second = with_moments([0.0, 1], [1.0, 2]), with_moments([3.0, 5], [4.0, 1])
    assert frechet_distance(first, second) == pytest.approx(3**2 + 4**2 + 3**2 + 1**2)


def test_it_agrees_with_the_matrix_square_root():
    first, second = (torch.randn(40, 5) @ torch.randn(5, 5) for _ in range(2))
    a, b = (np.cov(each.double().numpy().T) for each in (first, second))
    apart = (first.mean(0) - second.mean(0)).square().sum().item()
    expected = apart + np.trace(a + b - 2 * scipy.linalg.sqrtm(a @ b).real)
    assert frechet_distance(first, second) == pytest.approx(expected, rel=1e-6)


def test_fewer_samples_than_features_are_exact():
    few = torch.randn(4, 300)
    assert frechet_distance(few, few) == pytest.approx(0, abs=1e-8)
    assert frechet_distance(few, few + 2) == pytest.approx(300 * 4)


class StandInI3D(torch.nn.Module):
    """Has the signature of the standard file. Its first feature is the mean brightness."""

    def __init__(self, features):
        super().__init__()
        self.features = features

    def forward(self, x, rescale: bool, resize: bool, return_features: bool):
        return torch.nn.functional.pad(x.mean((1, 2, 3, 4))[:, None], (0, self.features - 1))


def i3d_file(folder, features=400):
    torch.jit.script(StandInI3D(features)).save(folder / "i3d.pt")
    return f"i3d:{folder / 'i3d.pt'}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return train("tdvae", data=CLIPS, steps=1, out=out, settings=TINY)


def test_scores_are_named_by_their_extractor_and_come_with_a_floor(run, tmp_path):
    same = np.asarray(CLIPS)[:1].repeat(16, 0)
    scores = run.evaluate(same, extractors=[i3d_file(tmp_path)]).metrics
    assert scores["frechet_clips_by_class"] == [8]
    assert scores["fvd[i3d]_floor"] == pytest.approx(0, abs=1e-9)
    made = np.asarray(run.generate(same, temperature=1))
    gap = 2 * (made.mean() - same[:, 4:].mean()) / 255
    assert scores["fvd[i3d]"] == pytest.approx(gap**2, rel=0.1, abs=1e-4)
    assert not [name for name in run.evaluate(CLIPS).metrics if "fvd" in name or "frechet" in name]


def test_only_i3d_features_are_called_fvd(tmp_path):
    torch.save(fid_inception().state_dict(), tmp_path / "weights.pth")
    extractor = open_extractor(f"inception:{tmp_path / 'weights.pth'}", torch.device("cpu"))
    assert (extractor.frame_score, extractor.clip_score) == ("fid[inception-2015-12-05]", None)
    with torch.no_grad():
        assert extractor.features(torch.rand(1, 1, 3, 8, 8)).shape == (1, 1, 2048)
    with pytest.raises(InputError, match="not the standard"):
        open_extractor(i3d_file(tmp_path, features=512), torch.device("cpu"))


@pytest.mark.parametrize("name", ["fvd", "inception:absent.pth", "timm/resnet18@2"])
def test_a_wrong_extractor_is_refused(run, name):
    with pytest.raises(InputError, match=name.partition(":")[2] or name):
        run.evaluate(CLIPS, extractors=[name])
