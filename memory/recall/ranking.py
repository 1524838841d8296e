"""From evidence to the best rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory.recall import stages
from threadkeep.memory.recall.evidence import Evidence, Scores
from threadkeep.memory.recall.index import Rows
from threadkeep.memory.recall.stages import Stage

SEEDS = 100
NEAR = 2  # messages


def rank(
    evidence: Evidence, allowed: NDArray[np.bool_], k: int, pipeline: Sequence[Stage] = stages.ALL
) -> tuple[Rows, Scores]:
    """The candidates among the allowed rows, best first, and of two equals the newer."""
    rows = _candidates(evidence, allowed, max(k, SEEDS), [stage for stage in pipeline if stage in stages.QUICK])
    scores = _sum(pipeline, evidence, rows)
    order = np.lexsort((rows, evidence.index.moment.values[rows], scores))[::-1]
    return rows[order], scores[order]


def _candidates(evidence: Evidence, allowed: NDArray[np.bool_], seeds: int, quick: Sequence[Stage]) -> Rows:
    rows = np.flatnonzero(allowed)
    if len(rows) <= 5 * seeds:
        return rows
    best = rows[np.argpartition(-_sum(quick, evidence, rows), seeds)[:seeds]]
    near = np.unique(evidence.index.around(best, NEAR))
    return near[allowed[near]]


def _sum(pipeline: Sequence[Stage], evidence: Evidence, rows: Rows) -> Scores:
    return sum((stage(evidence, rows) for stage in pipeline), np.zeros(len(rows), np.float32))
