"""Sentence embeddings from a small local model, downloaded once."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from reflect_build.cache.results import Cache
from reflect_build.cache.stamps import digest_of
from reflect_build.records.problems import reason_of
from reflect_build.system.memory import is_memory_tight
from reflect_build.text.plain import shorten

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from reflect_build.llm.lexicon import Lexicon

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MOST_TOKENS = 128  # as the model was trained
_WHERE_MODELS_ARE = ("HF_", "HUGGINGFACE_", "XDG_CACHE_HOME", "HOME", "USERPROFILE")


class _Loaded(NamedTuple):
    session: Any
    tokenizer: Any
    lexicon: "Lexicon"


class Embedder:
    """Loads for a text that is not in the cache. If it is not `available`, `absence` says why."""

    def __init__(
        self, *, offline: bool, announce: Callable[[str], None], cache: Path | None = None
    ) -> None:
        self.absence = ""
        self._offline = offline
        self.announce = announce
        self._cache = cache
        self._paths: Sequence[str] = ()
        self._vectors: dict[str, bytes] = {}

    @property
    def available(self) -> bool:
        return self.stamp is not None

    @cached_property
    def stamp(self) -> bytes | None:
        """Of the model's files. Those that loaded before are not loaded just to try them."""
        if is_memory_tight():  # the runtime would abort, and not raise
            self.absence = f"{MODEL} is not loaded under a memory limit below 1 GB"
            return None
        place = {name: v for name, v in os.environ.items() if name.startswith(_WHERE_MODELS_ARE)}
        with Cache(self._cache) as cache:
            known = cache.get("model", MODEL, place, tuple[list[str], bytes])
            if known and _stamp_of(known[0]) == known[1]:
                self._paths = known[0]
                return known[1]
            try:
                self._paths = self._fetch()
                stamp = _stamp_of(self._paths) if self._paths and self._model else None
            except Exception as error:  # the hub client and the runtime have errors of their own
                self.absence = f"{MODEL} could not be loaded: {shorten(reason_of(error), 120)}"
                return None
            return stamp and cache.put("model", MODEL, place, (self._paths, stamp))[1]

    @property
    def lexicon(self) -> "Lexicon":
        return self._model.lexicon

    def vectors(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """A unit vector for each text."""
        import numpy as np

        assert self.available, "check `available` first"
        with Cache(self._cache) as cache:
            for text in set(texts).difference(self._vectors):
                row = "vector", digest_of(text).hex(), self.stamp
                known = cache.get(*row, bytes)
                self._vectors[text] = known or cache.put(*row, self._embedded(text))
        return np.array([np.frombuffer(self._vectors[text], np.float32) for text in texts])

    def similarity(self, one: str, other: str) -> float:
        ours, theirs = self.vectors([one, other])
        return float(ours @ theirs)

    def _embedded(self, text: str) -> bytes:
        """Texts go one at a time: in a quantised batch they affect each other."""
        import numpy as np

        *tokens, end = self._model.tokenizer.encode(text).ids
        ids = np.array([[*tokens[: _MOST_TOKENS - 1], end]], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self._model.session.run(None, inputs)[0][0].mean(axis=0)
        return bytes(mean / np.linalg.norm(mean))

    @cached_property
    def _model(self) -> _Loaded:
        return _load(*self._paths)

    def _fetch(self) -> Sequence[str]:
        # Otherwise it asks for a list of agents, and tells the hub which one we run in.
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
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


def _stamp_of(paths: Sequence[str]) -> bytes | None:
    """With the folder of the model's revisions, which changes when another is downloaded."""
    try:
        statuses = [path.stat() for path in (*map(Path, paths), Path(paths[-1]).parent.parent)]
    except OSError:
        return None
    return digest_of(paths, [(each.st_size, each.st_ctime_ns) for each in statuses])


def _load(model: str, vocabulary: str) -> _Loaded:
    # Otherwise it makes a device id and reports its start to Microsoft, before it can be told.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    from tokenizers import Tokenizer

    from reflect_build.llm.lexicon import Lexicon

    onnxruntime.disable_telemetry_events()  # if the caller had loaded it already
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # sentences are too short to gain from more
    options.log_severity_level = 3
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.padding = tokenizer.truncation = None
    compiled = tokenizer.compile()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return _Loaded(session, compiled, Lexicon(model, compiled))
