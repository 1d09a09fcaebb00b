import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from rlcourse.agents import cross_entropy
from tests.helpers import Masked, quick, run

T = tf.constant


@pytest.mark.parametrize(
    ("scores", "elites"),
    [([1, 4, 2, 3, 0], [1, 3]), ([9, 9, 9, 9, 1], [0, 1, 2, 3]), ([0, 0, 0, 0, 1], [4]), ([2] * 5, [])],
)
def test_elites_include_ties_but_never_the_worst(scores, elites):
    assert np.flatnonzero(cross_entropy.select_elites(np.array(scores), 0.4)).tolist() == elites


def test_score_and_table_update():
    assert cross_entropy.episode_score(np.array([1, 0, 8]), 0.5) == 3
    table = np.array([[0.5, 0.5], [0.1, 0.9]])
    updated = cross_entropy.update_table(table, np.array([0, 0, 0, 0]), np.array([1, 1, 1, 0]), 0.5)
    assert_allclose(updated, [[0.375, 0.625], [0.1, 0.9]])
    assert table[0, 0] == 0.5


def test_elites_are_kept_for_as_many_updates_as_asked_and_cut_off_episodes_are_not_scored():
    sizes = []

    def select_elites(scores, elite_fraction):
        sizes.append(len(scores))
        return np.arange(len(scores)) == 0

    agent = quick("CrossEntropy", Masked(), keep_elites=2, select_elites=select_elites)
    run(agent, Masked(), steps=10)
    assert sizes == []
    run(agent, Masked(), steps=3 * 13)
    assert sizes == [4, 5, 5, 4]
