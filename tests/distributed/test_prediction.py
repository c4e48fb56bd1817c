import gzip
import json
import os
import signal

import pytest

import fastlm
from fastlm.distributed import predict, predict_top, prediction


@pytest.fixture(scope="module")
def model(sentences):
    texts, labels = map(" ".join, sentences[:200]), [s[0][0] for s in sentences[:200]]
    return fastlm.Classifier(workers=1, buckets=1000).fit(list(texts), labels)


@pytest.fixture(scope="module")
def texts(sentences):
    return [" ".join(words[: n % 5]) for n, words in enumerate(sentences[:140])]


@pytest.fixture
def folder(texts, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    for n in range(7):
        some = texts[20 * n : 20 * n + 20]
        lines = [json.dumps({"text": text}) for text in some] if n == 3 else some
        data = "".join(line + "\r\n" for line in lines).encode("utf-8-sig")
        name = {2: "2.txt.gz", 3: "3.jsonl"}.get(n, f"{n}.txt")
        (folder / name).write_bytes(gzip.compress(data) if n == 2 else data)
    (folder / "7.txt").touch()
    return folder


def test_each_line_gets_what_one_machine_gives_it(model, texts, folder, client):
    assert predict(model, folder, client).tolist() == model.predict(texts).tolist()
    labels, probabilities = predict_top(model, folder, client, 3, 0.1)
    expected = model.predict_top(texts, 3, 0.1)
    assert labels == expected[0] and len(set(map(len, labels))) > 1
    assert probabilities == [pytest.approx(row, abs=1e-6) for row in expected[1]]


def test_a_killed_worker_loses_no_file(model, folder, client, monkeypatch):
    monkeypatch.setattr(prediction, "FILES_AHEAD", 1)
    results = prediction.map_files(lambda _, name, threads: name, model, folder, client, 1)
    first = next(results)
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    assert [first, *results] == sorted(map(str, folder.iterdir()))


def test_the_command_prints_as_on_one_machine(cli, model, folder, client):
    model.save("m.fastlm")
    (folder / "8.txt").write_text("id\ttext\n1\ta1\n")
    command = "predict", "m.fastlm", "texts", "--top", 2, "--json"
    alone, cluster = cli(*command), ("--scheduler", client.scheduler.address)
    run = cli(*command, *cluster)
    assert run.out == alone.out
    assert run.out.count("\n") == 141
    assert "labels files" in cli("predict", "m.fastlm", *cluster).refusal()
    (folder / "9.txt").write_bytes(b"\xff a1\n")
    (folder / "8.txt").unlink()
    assert "9.txt" in cli(*command, *cluster, "--errors", "strict", "-o", "out.jsonl").refusal()
    assert not os.path.exists("out.jsonl")


def test_mistakes_in_the_call(model, folder, client):
    with pytest.raises(TypeError, match="not Word2Vec"):
        predict(fastlm.Word2Vec(), folder, client)
    with pytest.raises(TypeError, match="labels files"):
        predict(model, ["a1 a2"], client)
    with pytest.raises(ValueError, match="`topn`"):
        predict_top(model, folder, client, 0)
