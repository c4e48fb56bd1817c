"""The transformer all-MiniLM-L6-v2 through ONNX Runtime on one thread, as a peer."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # as in sentence-transformers
BATCH_TOKENS = 256  # larger batches are slower on one thread


class MiniLM:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_pretrained(REPOSITORY)
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        tokenizer.padding = None
        self.tokenizer = tokenizer.compile()

    def transform(self, texts: list[str]) -> np.ndarray:
        """Return unit vectors. Batches are sorted by length, so that little is padding."""
        ids = [self.tokenizer.encode(text).ids for text in texts]
        order = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
        batches = []
        start = 0
        while start < len(order):
            rows = order[start : start + BATCH_TOKENS // len(ids[order[start]])]
            batches.append(self._encode([ids[row] for row in rows]))
            start += len(rows)
        return np.concatenate(batches)[np.argsort(order)]

    def _encode(self, texts: list[list[int]]) -> np.ndarray:
        ids = np.zeros((len(texts), len(texts[0])), np.int64)
        mask = np.zeros_like(ids)
        for row, text in enumerate(texts):
            ids[row, : len(text)] = text
            mask[row, : len(text)] = 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = (self.session.run(None, inputs)[0] * mask[..., None].astype(np.float32)).sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)
