import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

from fastlm import LSA, Corpus, FastlmError, TfIdf
from fastlm._base.arrays import aligned_zeros
from fastlm._native.isa import kernels
from fastlm.models.lsa import svd


@pytest.fixture(params=["dense", "arpack", "randomized"])
def solver(request, monkeypatch):
    monkeypatch.setattr(svd, "_WORK_AT_ONCE", 2000)
    if request.param == "arpack":
        monkeypatch.setattr(svd, "_DENSE_SIDE", 0)
    return "randomized" if request.param == "randomized" else "exact"


@pytest.mark.parametrize("width", [1, 16, 100, 128, 300])
def test_the_product_equals_numpy(isa, width):
    random = np.random.default_rng(0)
    left = random.standard_normal((60, 70), np.float32)
    left *= random.random(left.shape) < np.linspace(0, 1, 60)[:, None]
    sparse = scipy.sparse.csr_matrix(left)
    dense, out = aligned_zeros(70, width), aligned_zeros(60, width)
    dense[:, :width], out[:] = random.standard_normal((70, width)), np.nan
    kernels().sparse_product(
        sparse.indptr.astype(np.int64), sparse.indices, sparse.data, dense, out
    )
    np.testing.assert_allclose(out, left @ dense, atol=1e-4)


@pytest.mark.parametrize("size", [30, 300], ids=["wide", "tall"])
def test_equals_a_dense_svd(sentences, solver, size):
    documents = sentences[:size]
    u, s, vt = np.linalg.svd(TfIdf(tf="log").fit_transform(documents).toarray())
    model = LSA(vector_size=4, solver=solver).fit(documents)
    signs = np.sign((vt[:4].T * model.vectors.matrix).sum(0))
    np.testing.assert_allclose(model.singular_values, s[:4], rtol=1e-5)
    np.testing.assert_allclose(model.vectors.matrix, vt[:4].T * s[:4] * signs, atol=1e-3)
    np.testing.assert_allclose(model.document_vectors, u[:, :4] * s[:4] * signs, atol=1e-3)
    np.testing.assert_allclose(model.transform(documents), model.document_vectors, atol=1e-6)


def test_the_randomised_solver_on_a_flat_spectrum():
    documents = Corpus(np.random.default_rng(0).zipf(1.3, (400, 30)) % 500)
    exact = LSA(vector_size=20).fit(documents).singular_values
    one, three = (
        LSA(vector_size=20, solver="randomized", workers=n).fit(documents) for n in (1, 3)
    )
    np.testing.assert_allclose(one.singular_values, exact, rtol=0.03)
    assert (one.vectors.matrix == three.vectors.matrix).all()


@pytest.mark.parametrize("asked", [4, 10])
def test_a_rank_above_the_numerical_one(sentences, solver, asked):
    documents = [[f"{word}{copy}" for word in s for copy in "xyz"] for s in sentences[:3]] * 2000
    with pytest.raises(FastlmError, match=r"largest rank .* is 3:"):
        LSA(vector_size=asked, solver=solver).fit(documents)


def test_a_rank_above_the_shape_and_weights_of_zero():
    with pytest.raises(FastlmError, match=r"largest rank .* is 2:"):
        LSA().fit(["ox elk", "elk yak", "ox elk"])
    with pytest.raises(FastlmError, match="`idf`"):
        LSA(vector_size=1, idf="plain").fit(["ox", "ox"])


def test_topics_and_search_by_meaning(sentences):
    model = LSA(vector_size=4).fit([[], *sentences[:200]])
    assert sorted("".join({w[0] for w, _ in topic}) for topic in model.topics()) == list("abcd")
    assert all(weight > 0 for topic in model.topics(3) for _, weight in topic)
    hits = model.search("c3", 500)
    assert {hit.id for hit in hits} == set(range(1, 201))
    near = {hit.id - 1 for hit in hits if hit.score > 0.99}
    assert near == {i for i, s in enumerate(sentences[:200]) if s[0][0] == "c"}
    assert model.search("unknown") == []
    assert [len(hits) for hits in model.search_batch(["", "c3"], 2)] == [0, 2]


def test_a_document_outside_all_topics_is_no_hit(sentences, solver):
    model = LSA(vector_size=4, solver=solver).fit([["alone"], *sentences[:200]])
    assert not model.document_vectors[0].any()
    assert model.search("alone") == []


def test_arpack_gets_one_blas_thread_even_if_scipy_is_loaded_late():
    script = """if True:
        import numpy as np, threadpoolctl, fastlm
        fastlm.WordVectors(range(20), np.eye(20)).most_similar_batch(range(20))
        from fastlm.models.lsa import svd
        def solve(*arguments, eigsh=svd.eigsh, **options):
            print(max((pool["num_threads"] for pool in threadpoolctl.threadpool_info()), default=1))
            return eigsh(*arguments, **options)
        svd.eigsh, svd._DENSE_SIDE = solve, 0
        fastlm.LSA(vector_size=1, solver="exact").fit(["a b", "b c", "c d", "d e a"])
    """
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1"]


def test_auto_leaves_arpack_where_singular_values_lie_close(sentences, monkeypatch):
    monkeypatch.setattr(svd, "_DENSE_SIDE", 0)
    chain = [[link, link + 1] for link in range(3000)]
    for documents, solver, rank in ((chain, "randomized", 20), (sentences, "exact", 4)):
        auto, chosen = (LSA(vector_size=rank, solver=s).fit(documents) for s in ("auto", solver))
        assert (auto.singular_values == chosen.singular_values).all()
