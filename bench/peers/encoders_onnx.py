"""One sentence under ONNX Runtime, in 32 bits, with nothing around it but the tokenizer."""

from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from encoder_data import EncoderJob, Measured

EXPORTED = "Xenova/all-MiniLM-L6-v2"


def sentence(job: EncoderJob) -> Measured:
    tokenizer = Tokenizer.from_file(hf_hub_download(EXPORTED, "tokenizer.json"))
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(hf_hub_download(EXPORTED, "onnx/model.onnx"), options)

    def embed(text: str) -> Any:  # noqa: ANN401
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    return job.time_one_sentence(embed)
