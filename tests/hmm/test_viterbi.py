import numpy as np
import pytest
from hmmlearn import _hmmc

from sparsekit.hmm import viterbi
from sparsekit.hmm.viterbi import JUNCTION, START, StateGraph


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("chunk", [7, 1000])
def test_the_path_is_hmmlearn_s_through_junctions_and_chunks(seed, chunk, monkeypatch):
    monkeypatch.setattr(viterbi, "CHUNK_FRAMES", chunk)
    rng, count = np.random.default_rng(seed), 5
    weights, emissions = -rng.uniform(0, 3, (count, count)) * (1 - np.eye(count)), rng.normal(0, 2, (60, count))
    if seed % 2:
        weights[np.tril_indices(count, -1)] = -np.inf
    graph = StateGraph()
    entry = graph.add(JUNCTION, [(START, 0)])
    nodes = [graph.add(state, [(entry, 0)]) for state in range(count)]
    for source, target in zip(*np.nonzero(np.isfinite(weights) & (weights < 0)), strict=True):
        graph.link(nodes[target], [(nodes[source], weights[source, target])])
    graph.add(JUNCTION, [(node, 0) for node in nodes])

    expected = _hmmc.viterbi(np.ones(count), np.exp(weights), emissions)[1]

    np.testing.assert_array_equal(graph.columns[graph.best_path(emissions)], expected)


def test_a_window_that_holds_the_path_changes_nothing_and_too_few_frames_give_no_path(monkeypatch):
    monkeypatch.setattr(viterbi, "CHUNK_FRAMES", 10)
    graph, planted = StateGraph(), np.repeat(np.arange(40), 3)
    graph.add(JUNCTION, [(graph.add_chain(range(40), [(START, 0)]), 0)])
    emissions = 5 * np.eye(40)[planted]

    path = graph.best_path(emissions, lambda start, best: (max(best - 2, 0), min(best + 7, len(graph))))

    np.testing.assert_array_equal(graph.columns[path], planted)
    assert not len(graph.best_path(emissions[:39]))
