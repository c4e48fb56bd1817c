"""A checkpoint belongs to one run, and to those that go on from it."""

import pytest

import fastlm

TEXTS = ["the ox and the elk", "a yak or a gnu"] * 9


def fit(kind, path, **keywords):
    labels = [["big", "small"] * 9] if kind is fastlm.Classifier else []
    return kind(epochs=2, workers=1).fit(TEXTS, *labels, checkpoint=path, **keywords)


@pytest.mark.parametrize("kind", [fastlm.Word2Vec, fastlm.GloVe, fastlm.Doc2Vec, fastlm.Classifier])
def test_a_new_run_is_refused(kind, tmp_path):
    path = tmp_path / "run.fastlm"
    fit(kind, path)
    before = path.read_bytes()
    with pytest.raises(fastlm.SettingError, match="another run"):
        fit(kind, path)
    assert path.read_bytes() == before


def test_only_its_own_model_goes_on_with_it(tmp_path):
    path = tmp_path / "run.fastlm"
    behind = fit(fastlm.Word2Vec, path)
    fastlm.load(path).set_params(epochs=3).resume(TEXTS, checkpoint=path).update(
        TEXTS, checkpoint=path
    )
    for other in (behind, fit(fastlm.Word2Vec, None)):
        with pytest.raises(fastlm.SettingError, match="another run"):
            other.update(TEXTS, checkpoint=path)
    assert len(fastlm.load(path).history) == 6


def test_a_run_that_loses_its_checkpoint_to_another_is_kept(tmp_path):
    path = tmp_path / "run.fastlm"
    other = fit(fastlm.Word2Vec, None)
    with pytest.raises(fastlm.SettingError, match=r"another run.*is kept in"):
        fit(fastlm.Word2Vec, path, callbacks=[lambda *_: other.save(path)])
    assert fastlm.load(path).history == other.history


def test_a_command_is_refused_before_it_reads(cli, tmp_path):
    path = tmp_path / "run.fastlm"
    fit(fastlm.Word2Vec, path)
    for kind in ("skipgram", "classifier"):
        done = cli("train", kind, "missing.txt", "-o", tmp_path / "m.fastlm", "--checkpoint", path)
        assert "--resume" in done.refusal()
