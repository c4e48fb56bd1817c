from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from twins import lda as twin

from fastlm._native.isa import kernels
from fastlm.models.lda import partition
from fastlm.models.lda.sampler import GibbsSampler


def random_counts(documents, words, mean=1.0):
    rates = mean * 6 / np.arange(2, words + 2)
    return csr_matrix(np.random.default_rng(0).poisson(rates, (documents, words)).astype("i4"))


def tables(task):
    return task.document_topic_counts[:, : task.topic_count], task.topic_word_counts[
        :, : task.topic_count
    ]


@pytest.mark.parametrize(
    ("size", "shards", "per_draw"),
    [(1, 1, 2000), (3, 1, 2000), (16, 2, 100), (50, 3, 1), (131, 1, 1)],
)
def test_each_draw_is_the_twins(isa, size, shards, per_draw, monkeypatch):
    monkeypatch.setattr(partition, "_CORPUS_TO_BATCH_RATIO", per_draw)
    sampler = GibbsSampler(random_counts(40, 30), size, 1, 2, shards)
    alphas, before = (
        np.random.default_rng(1).uniform(0.01, 1, size),
        sampler.task.assignments.copy(),
    )
    sampler.sweep(1, alphas, 0.05)
    assert size == 1 or (sampler.task.assignments != before).mean() > 0.3
    assert twin.check_first_sweep(sampler.task, before, alphas, 0.05, kernels().TOPIC_LANES) < 1e-5


def test_the_chain_visits_states_as_often_as_their_exact_posterior_says(isa):
    sampler = GibbsSampler(csr_matrix(np.array([[2, 1, 0], [0, 1, 1]], "i4")), 2, 1, 1)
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
        visits[tuple(sampler.task.assignments)] += 1
    assert np.abs(visits.ravel() / visits.sum() - exact / exact.sum()).sum() / 2 < 0.035


@pytest.mark.parametrize("shards", [1, 2, 7, 64])
def test_counts_are_exact_and_threads_change_no_bit(shards):
    counts, tasks = random_counts(300, 200, 3), []
    for threads in (1, 3, 64):
        sampler = GibbsSampler(counts, 10, 1, threads, shards)
        for times in (1, 4):
            sampler.sweep(times, np.full(10, 0.1), 0.01)
        tasks.append(task := sampler.task)
        assert (twin.tabulate(*task.tiles[:2], counts.shape) == counts.toarray()).all()
        for rows, table in zip(
            task.tiles[:2], (task.document_topic_counts, task.topic_word_counts), strict=True
        ):
            assert (twin.tabulate(rows, task.assignments, table.shape) == table).all()
        assert (task.assignments == tasks[0].assignments).all()


def test_tiles_share_no_row_and_are_even():
    counts = random_counts(500, 400, 3)
    documents, words, offsets, _ = partition.partition_tokens(counts, counts.sum(axis=0).A1, 3, 2)
    sizes = np.diff(offsets)
    shards, blocks = (np.repeat(index.ravel(), sizes.ravel()) for index in np.indices(sizes.shape))
    for rows, owners in ((documents, shards), (words, blocks)):
        assert len(set(zip(rows, owners, strict=True))) == len(set(rows))
    assert sizes.max() < 1.3 * sizes.mean()


def test_shards_follow_the_threads_within_the_limits_of_a_tile():
    assert [partition.count_shards(tokens, 64, 64) for tokens in (100, 10**6, 10**8)] == [1, 11, 64]
    assert partition.count_shards(10**9, 512, 1) == 31


def test_the_loss_is_the_joint_likelihood_and_learnt_priors_maximise_it():
    sampler, alphas, betas = (
        GibbsSampler(random_counts(60, 30, 20), 3, 1, 2),
        np.ones(3),
        np.ones(1),
    )
    sampler.sweep(1, alphas, 1.0)
    (documents, words), counts = sampler.statistics(), tables(sampler.task)
    assert counts[0].max() > 128 > counts[0].min()  # both kinds of histogram bin
    first = twin.log_joint(*counts, alphas, 1.0)
    assert documents.log_likelihood(alphas) + words.log_likelihood(betas) == pytest.approx(first)
    for _ in range(1000):
        alphas, betas = documents.minka_fixed_point(alphas), words.minka_fixed_point(betas)
    best = twin.log_joint(*counts, alphas, betas[0])
    for step, factor in product(np.eye(4), (0.9, 1.1)):
        changes = factor**step
        assert twin.log_joint(*counts, alphas * changes[:3], betas[0] * changes[3]) < best
