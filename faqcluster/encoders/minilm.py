"""The default encoder: all-MiniLM-L6-v2 on ONNX Runtime."""

from collections.abc import Sequence

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from faqcluster.arrays import Vectors

REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


class MiniLM:
    identity = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4:mean"

    def __init__(self, truncate: bool) -> None:
        model, tokenizer = (
            hf_hub_download("Xenova/all-MiniLM-L6-v2", name, revision=REVISION)
            for name in ("onnx/model_quantized.onnx", "tokenizer.json")
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options)
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(256)

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), 384), np.float32)
        for row, text in enumerate(texts):
            if any(c.isascii() and c.isalnum() for c in text):
                ids = np.array([self._tokenizer.encode(text).ids])
                feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
                vector = self._session.run(None, feed)[0][0].mean(axis=0)
                vectors[row] = vector / np.linalg.norm(vector)
        return vectors
