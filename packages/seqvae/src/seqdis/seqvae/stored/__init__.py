"""Code that only run folders of earlier releases need. Nothing here trains or searches.

A run folder states its format, which was 1 up to release 0.1. `format_1.py` migrates its tensors.
Where a method has since been replaced, the migration points the run to a model of `components.py`,
whose forward pass is kept here:

    knn/, mixture/                      how policies were labelled
    learned_motion.py, dynamics.py      the evidence for them
    camera/, flow.py, moved_detail.py   how steps were generated
    factors/                            the latents of `favae`
"""
