"""From evidence to the best rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory.search import stages
from threadkeep.memory.search.evidence import Evidence, Scores
from threadkeep.memory.search.index import Index, Rows
from threadkeep.memory.search.stages import Stage
from threadkeep.storage.messages import Trait

SEEDS = 100
NEAR = 2  # messages
_REPEAT = 5.0
_JUST_BELOW = 0.01


def rank(
    evidence: Evidence, allowed: NDArray[np.bool_], k: int, pipeline: Sequence[Stage] = stages.ALL
) -> tuple[Rows, Scores]:
    """The candidates among the allowed rows, best first, and of two equals the newer."""
    rows = _candidates(evidence, allowed, max(k, SEEDS), [stage for stage in pipeline if stage in stages.QUICK])
    scores = _sum(pipeline, evidence, rows)
    if stages.wishes in pipeline and (lift := stages.wishes(evidence, rows)).any():
        unlifted = scores - lift  # what was asked for stays first
        scores = np.maximum(unlifted, np.minimum(scores, unlifted.max() - _JUST_BELOW))
    rows, scores = _best_first(evidence.index, rows, scores)
    if (repeats := _repeats(evidence, rows)).any():  # they lose at least what their words gave them
        scores[repeats] -= np.maximum(_REPEAT, stages.words(evidence, rows[repeats]))
    return _best_first(evidence.index, rows, scores)


def _best_first(index: Index, rows: Rows, scores: Scores) -> tuple[Rows, Scores]:
    order = np.lexsort((rows, index.moment.values[rows], scores))[::-1]
    return rows[order], scores[order].astype(np.float32)


def _repeats(evidence: Evidence, rows: Rows) -> NDArray[np.bool_]:
    """A short message that was sent again, and the replies to a question that was, must not crowd out the answer."""
    index, scope = evidence.index, evidence.question.scope
    before = index.before.values[rows]
    is_reply = index.is_from("assistant", rows) & index.has(Trait.ONLY_ASKS, before)
    each_time_counts = scope.count or scope.overview or bool(evidence.question.days)  # "I went swimming", three times
    is_short = index.has(Trait.ONLY_ASKS, rows) if each_time_counts else index.wording.values[rows] != 0
    repeats = np.zeros(len(rows), np.bool_)
    for kind, asked in ((is_short, rows), (is_reply, before)):
        places = np.flatnonzero(kind)
        repeats[np.delete(places, np.unique(index.wording.values[asked[places]], return_index=True)[1])] = True
    # The last time that something was stated counts too: it may undo a change.
    stated = np.flatnonzero(is_short & ~index.has(Trait.ONLY_ASKS, rows))
    stated = stated[np.lexsort((rows[stated], index.moment.values[rows[stated]]))[::-1]]
    repeats[stated[np.unique(index.wording.values[rows[stated]], return_index=True)[1]]] = False
    return repeats


def _candidates(evidence: Evidence, allowed: NDArray[np.bool_], seeds: int, quick: Sequence[Stage]) -> Rows:
    rows = np.flatnonzero(allowed)
    if len(rows) <= 5 * seeds:
        return rows
    scores, wording = _sum(quick, evidence, rows), evidence.index.wording.values
    best = rows[np.argpartition(-scores, seeds)[:seeds]]
    wordings, times = np.unique(wording[best], return_counts=True)
    if len(crowding := wordings[(times > seeds // 10) & (wordings != 0)]):
        scores[np.isin(wording[rows], crowding)] = -np.inf
        best = np.concatenate([best, rows[np.argpartition(-scores, seeds)[:seeds]]])
    is_near = np.zeros_like(allowed)
    is_near[evidence.index.around(best, NEAR)] = True
    return np.flatnonzero(is_near & allowed)


def _sum(pipeline: Sequence[Stage], evidence: Evidence, rows: Rows) -> Scores:
    return sum((stage(evidence, rows) for stage in pipeline), np.zeros(len(rows), np.float32))
