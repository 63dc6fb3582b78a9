"""Sentence embeddings from a small local model, downloaded once."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from reflect_build.records.problems import reason_of
from reflect_build.system.memory import is_memory_tight
from reflect_build.text.plain import shorten

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


class Embedder:
    """Loads on first use. If it cannot, `available` is False and `absence` says why."""

    model = MODEL

    def __init__(self, *, offline: bool, announce: Callable[[str], None]) -> None:
        self.absence = ""
        self._offline = offline
        self.announce = announce
        self._vectors: dict[str, NDArray[np.float32]] = {}

    @property
    def available(self) -> bool:
        return self._model is not None

    def vector(self, text: str) -> "NDArray[np.float32]":
        """A unit vector. Texts go one at a time: in a quantised batch they affect each other."""
        import numpy as np

        if text not in self._vectors:
            assert self._model is not None, "check `available` first"
            session, tokenizer = self._model
            ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            mean = session.run(None, inputs)[0][0].mean(axis=0)
            self._vectors[text] = mean / np.linalg.norm(mean)
        return self._vectors[text]

    def similarity(self, one: str, other: str) -> float:
        return float(self.vector(one) @ self.vector(other))

    @cached_property
    def _model(self) -> tuple[Any, Any] | None:
        if is_memory_tight():  # the runtime would abort, and not raise
            self.absence = f"{MODEL} is not loaded under a memory limit below 1 GB"
            return None
        try:
            paths = self._fetch()
            return _load(*paths) if paths else None
        except Exception as error:  # the hub client and the runtime each have errors of their own
            self.absence = f"{MODEL} could not be loaded: {shorten(reason_of(error), 120)}"
            return None

    def _fetch(self) -> Sequence[str]:
        from huggingface_hub import (
            get_hf_file_metadata,
            hf_hub_download,
            hf_hub_url,
            is_offline_mode,
            try_to_load_from_cache,
        )

        cached = (try_to_load_from_cache(MODEL, name) for name in _FILES)
        if len(paths := [path for path in cached if isinstance(path, str)]) == len(_FILES):
            return paths
        if self._offline or is_offline_mode():
            self.absence = f"offline, and {MODEL} has not been downloaded"
            return []
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        # A download retries for half a minute, which every run with no network would wait for.
        get_hf_file_metadata(hf_hub_url(MODEL, _FILES[0]), token=False)
        self.announce(f"Downloading {MODEL} (23 MB, once) from huggingface.co; --offline skips it.")
        return [hf_hub_download(MODEL, name, token=False) for name in _FILES]


def _load(model: str, vocabulary: str) -> tuple[Any, Any]:
    # Otherwise it makes a device id and reports its start to Microsoft, before it can be told.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()  # if the caller had loaded it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # sentences are too short to gain from more
    options.log_severity_level = 3
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.padding = None  # the file's own truncation, at 128 tokens, stays
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return session, tokenizer.compile()
