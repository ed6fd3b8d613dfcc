"""The built-in policy features."""

from seqdis.core import Component

COMPONENTS = tuple(
    Component(
        kind="policy-features",
        name=name,
        target=f"seqdis.seqvae.policies.features.{name}:{name.title()}",
        summary=summary,
    )
    for name, summary in (
        ("channels", "A series as it is. The default for series"),
        ("posture", "A body's posture and how fast its parts move. The default for poses"),
        ("social", "How a body moves and stands towards its partner. The default with --partners"),
        ("motion", "How the picture, and each object in it, moves. The default for video"),
        ("camera", "Only how the picture pans, zooms and rolls"),
    )
)
