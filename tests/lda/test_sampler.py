from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from twins import lda as twin

from fastlm._native.isa import kernels
from fastlm.models.lda import tiling
from fastlm.models.lda.sampler import Sampler


def random_counts(documents, words, mean=1.0):
    rates = mean * 6 / np.arange(2, words + 2)
    return csr_matrix(np.random.default_rng(0).poisson(rates, (documents, words)).astype("i4"))


def tables(task):
    return task.document_counts[:, : task.topic_count], task.word_counts[:, : task.topic_count]


@pytest.mark.parametrize(
    ("size", "shards", "per_draw"),
    [(1, 1, 2000), (3, 1, 2000), (16, 2, 100), (50, 3, 1), (131, 1, 1)],
)
def test_each_draw_is_the_twins(isa, size, shards, per_draw, monkeypatch):
    monkeypatch.setattr(tiling, "_TOKENS_PER_DRAW", per_draw)
    sampler = Sampler(random_counts(40, 30), size, 1, 2, shards)
    alphas, before = np.random.default_rng(1).uniform(0.01, 1, size), sampler.task.topics.copy()
    sampler.sweep(1, alphas, 0.05)
    assert size == 1 or (sampler.task.topics != before).mean() > 0.3
    assert twin.check_first_sweep(sampler.task, before, alphas, 0.05, kernels().TOPIC_LANES) < 1e-5


def test_the_chain_visits_states_as_often_as_their_exact_posterior_says(isa):
    sampler = Sampler(csr_matrix(np.array([[2, 1, 0], [0, 1, 1]], "i4")), 2, 1, 1)
    (documents, words, *_), alphas, beta = sampler.task.tiles, np.array([0.3, 0.9]), 0.4
    exact = np.exp(
        [
            twin.log_joint(
                twin.tabulate(documents, z, (2, 2)), twin.tabulate(words, z, (3, 2)), alphas, beta
            )
            for z in product(range(2), repeat=5)
        ]
    )
    visits = np.zeros((2,) * 5)
    for _ in range(8000):
        sampler.sweep(3, alphas, beta)
        visits[tuple(sampler.task.topics)] += 1
    assert np.abs(visits.ravel() / visits.sum() - exact / exact.sum()).sum() / 2 < 0.035


@pytest.mark.parametrize("shards", [1, 2, 7, 64])
def test_counts_are_exact_and_threads_change_no_bit(shards):
    counts, tasks = random_counts(300, 200, 3), []
    for threads in (1, 3, 64):
        sampler = Sampler(counts, 10, 1, threads, shards)
        for times in (1, 4):
            sampler.sweep(times, np.full(10, 0.1), 0.01)
        tasks.append(task := sampler.task)
        assert (twin.tabulate(*task.tiles[:2], counts.shape) == counts.toarray()).all()
        for rows, table in zip(
            task.tiles[:2], (task.document_counts, task.word_counts), strict=True
        ):
            assert (twin.tabulate(rows, task.topics, table.shape) == table).all()
        assert (task.topics == tasks[0].topics).all()


def test_tiles_share_no_row_and_are_even():
    counts = random_counts(500, 400, 3)
    documents, words, offsets, _ = tiling.lay_tiles(counts, counts.sum(axis=0).A1, 3, 2)
    sizes = np.diff(offsets)
    shards, blocks = (np.repeat(index.ravel(), sizes.ravel()) for index in np.indices(sizes.shape))
    for rows, owners in ((documents, shards), (words, blocks)):
        assert len(set(zip(rows, owners, strict=True))) == len(set(rows))
    assert sizes.max() < 1.3 * sizes.mean()


def test_shards_follow_the_threads_within_the_limits_of_a_tile():
    assert [tiling.count_shards(tokens, 64, 64) for tokens in (100, 10**6, 10**8)] == [1, 11, 64]
    assert tiling.count_shards(10**9, 512, 1) == 31


def test_the_evidence_is_the_joint_likelihood_and_learnt_priors_maximise_it():
    sampler, alphas, betas = Sampler(random_counts(60, 30, 20), 3, 1, 2), np.ones(3), np.ones(1)
    sampler.sweep(1, alphas, 1.0)
    (documents, words), counts = sampler.draws(), tables(sampler.task)
    assert counts[0].max() > 128 > counts[0].min()  # both ways of tallying
    first = twin.log_joint(*counts, alphas, 1.0)
    assert documents.log_evidence(alphas) + words.log_evidence(betas) == pytest.approx(first)
    for _ in range(1000):
        alphas, betas = documents.improve(alphas), words.improve(betas)
    best = twin.log_joint(*counts, alphas, betas[0])
    for step, factor in product(np.eye(4), (0.9, 1.1)):
        changes = factor**step
        assert twin.log_joint(*counts, alphas * changes[:3], betas[0] * changes[3]) < best
