"""The evidence on which the number of policies was chosen."""

from typing import Protocol, runtime_checkable

from torch import Tensor

from seqdis.core import Evaluation, Findings

_DOUBTFUL_BELOW = 0.6


@runtime_checkable
class ChoosesPolicyCount(Protocol):
    policies: int

    def evidence_by_count(self) -> Tensor | None:
        """For K = 1, 2, …: held-out log likelihood and agreement. None if K was given."""
        ...


def measure(evaluation: Evaluation) -> Findings:
    model = evaluation.run.model
    if not isinstance(model, ChoosesPolicyCount) or (rows := model.evidence_by_count()) is None:
        return Findings()
    likelihood, agreement = rows.T.tolist()
    agreed = agreement[model.policies - 1]
    warning = (
        f"The number of policies is doubtful: restarts agree only {agreed:.0%} on the steadiest "
        "choice. The data may have no distinct policies. Try setting --policies yourself."
    )
    return Findings(
        metrics={
            "held_out_likelihood_by_count": [round(value, 2) for value in likelihood],
            "restart_agreement_by_count": [round(value, 2) for value in agreement],
        },
        summary=(
            f"It chose {model.policies} from 2 to {len(rows)}: the likeliest number on held-out "
            f"steps that still gains and that restarts agree on ({agreed:.0%}).",
        ),
        warnings=(warning,) if agreed < _DOUBTFUL_BELOW else (),
    )
