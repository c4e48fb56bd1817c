"""Times published packages, unmodified, on fastText or kenlm and after fastlm has replaced those.

    pip install --no-deps datatrove fasttext-langdetect pyctcdecode
    pip install dill fasteners fsspec huggingface-hub humanize loguru multiprocess
    pip install pygtrie regex requests
    python bench/pipelines.py lid.176.ftz corpus.txt

The packages get local files, and download nothing. Each job runs in a new process, and in
those of fastlm the originals cannot be imported. A job's first call loads the model, and is timed
apart. The answers must be the same.
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

import harness
import numpy as np

Answer = dict[str, float]
Job = Callable[[str], Answer]

LETTERS = " abcdefghijklmnopqrstuvwxyz"
SPOKEN_CHARACTERS = 40
TEXTS_PER_UTTERANCE = 100  # which takes as long as so many
TOLERANCE = 1e-3  # fastText adds 0.00001 to each factor of a probability


def language_filter(folder: Path) -> Job:
    from datatrove.pipeline.filters import LanguageFilter

    step = LanguageFilter()
    step.model.MODEL_URL = str(folder / "lid.176.ftz")
    return datatrove_job(step)


def classifier_filter(folder: Path) -> Job:
    from datatrove.pipeline.filters import FastTextClassifierFilter

    label = (folder / "label").read_text()
    step = FastTextClassifierFilter(str(folder / "lid.176.ftz"), keep_labels=(label, 0.8))
    return datatrove_job(step)


def datatrove_job(step: Any) -> Job:
    from datatrove.data import Document

    def job(text: str) -> Answer:
        document = Document(text, "1")
        is_kept = bool(step.filter(document))
        items = document.metadata.items()
        return {"kept": is_kept} | dict((v, 1) if isinstance(v, str) else (k, v) for k, v in items)

    return job


def langdetect(folder: Path) -> Job:
    from ftlangdetect import detect

    def job(text: str) -> Answer:
        result = detect(text, low_memory=True)
        return {result["lang"]: result["score"]}

    return job


def pyctcdecode(folder: Path) -> Job:
    from pyctcdecode import build_ctcdecoder

    decoders = []

    def job(text: str) -> Answer:
        """Decode noisy frames of the text's start, with a blank after each letter."""
        if not decoders:
            decoders.append(build_ctcdecoder([*LETTERS, ""], str(folder / "model.arpa")))
        spoken = [LETTERS.index(c) for c in text[:SPOKEN_CHARACTERS] if c in LETTERS]
        logits = np.random.default_rng(0).normal(0, 1.3, (2 * len(spoken), len(LETTERS) + 1))
        logits[2 * np.arange(len(spoken)), spoken] += 5
        logits[1::2, -1] += 6
        return {beam[0]: beam[-1] for beam in decoders[0].decode_beams(logits, beam_width=20)}

    return job


JOBS = {job.__name__: job for job in (language_filter, classifier_filter, langdetect, pyctcdecode)}


def use_originals() -> None:
    """datatrove asks for a build of fastText whose `predict` works with NumPy 2."""
    import fasttext

    class Lenient:
        array = staticmethod(lambda values, copy=None: np.asarray(values))

    fasttext.FastText.np = Lenient
    if not any(d.name == "fasttext-numpy2-wheel" for d in metadata.distributions()):
        from fastlm.compat.stand_ins import StandInFinder

        sys.meta_path.append(StandInFinder({"fasttext-numpy2-wheel": "0.9.2"}, is_listed=True))


def run(name: str, replaced: bool, folder: Path, texts: list[str]) -> tuple[float, float, Any]:
    """Return the CPU seconds of the first call and of the rest, and the answers."""
    os.environ |= {"FTLANG_CACHE": str(folder), "HF_HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    os.environ |= {"LOGURU_LEVEL": "ERROR", "TQDM_DISABLE": "1"}
    if replaced:
        import fastlm.compat

        sys.modules |= dict.fromkeys(["fasttext", "fasttext_pybind", "kenlm"])
        fastlm.compat.replace_fasttext()
        fastlm.compat.replace_kenlm()
    else:
        use_originals()
    job = JOBS[name](folder)
    start = time.process_time()
    job(texts[0])
    loaded = time.process_time()
    answers = list(map(job, texts))
    return loaded - start, time.process_time() - loaded, answers


def largest_difference(first: Answer, second: Answer) -> float:
    return max((abs(first.get(key, 0) - second.get(key, 0)) for key in first | second), default=0)


def main() -> None:
    import fastlm
    from fastlm.io.decoding import read_lines

    parser = harness.parser(__doc__)
    parser.add_argument("model", help="a classifier in fastText's format")
    parser.add_argument("corpus", help="with a text on each line")
    parser.add_argument("--texts", type=int, default=3000)
    parser.add_argument("--label", default="en", help="which the classifier filter keeps")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    args = parser.parse_args()
    texts = list(islice(filter(str.strip, read_lines(args.corpus)), args.texts))

    def row(name: str, folder: Path) -> list[str]:
        own = texts[::TEXTS_PER_UTTERANCE] if name == "pyctcdecode" else texts
        turns = [
            [harness.in_fresh_process(run, name, side, folder, own) for side in (False, True)]
            for _ in range(args.rounds)
        ]
        theirs, ours = (min(side, key=lambda turn: turn[1]) for side in zip(*turns, strict=True))
        difference = max(map(largest_difference, theirs[2], ours[2]))
        if difference > TOLERANCE:
            raise SystemExit(f"{name}: the answers differ by {difference}")
        seconds = [f"{side[part]:.2f}" for part in (0, 1) for side in (theirs, ours)]
        return [name, f"{len(own):,}", *seconds, f"{theirs[1] / ours[1]:.1f}x", f"{difference:.0e}"]

    with redirect_stdout(sys.stderr):
        harness.print_machine()
    header = ["Job", "Texts", "Loading, s: original", "fastlm", "Calls, s: original", "fastlm"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(args.model, folder / "lid.176.ftz")
        (folder / "label").write_text(args.label)
        fastlm.NGram(order=4).fit(texts).save_arpa(folder / "model.arpa")
        rows = (row(name, folder) for name in args.only)
        harness.print_table([*header, "Speed-up", "Largest difference"], rows)


if __name__ == "__main__":
    main()
