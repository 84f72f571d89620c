"""A pretrained sentence encoder as a function from texts to vectors. Nothing else here uses sentence-transformers."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from textnb.errors import TextnbError, import_extra
from textnb.files.atomic import StrPath

Embedder: TypeAlias = Callable[[list[str]], ArrayLike]

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Settings, vocabularies and plain weights. Code and pickles are never fetched.
_WANTED_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


def load_embedder(name: StrPath) -> Embedder:
    """`name` is a folder, or a model on huggingface.co, which is downloaded once."""
    library = import_extra("sentence_transformers", "teacher")
    folder = Path(name) if Path(name).is_dir() else _downloaded(str(name))
    for pickled in folder.glob("**/pytorch_model.bin"):  # the library would fall back on it for a later layer
        if not pickled.with_name("model.safetensors").exists():
            raise TextnbError(f"{pickled} is a pickle, which may hold code; choose an --encoder with safetensors files")
    try:
        model = library.SentenceTransformer(
            str(folder), trust_remote_code=False, local_files_only=True, model_kwargs={"use_safetensors": True}
        )
    except Exception as error:  # it has no error of its own, and raises whatever its parts do
        raise TextnbError(
            f"cannot load the encoder {name} ({_first_line(error)}); "
            "it must be a sentence-transformers model with safetensors files, and with no code of its own"
        ) from error
    return functools.partial(model.encode, show_progress_bar=False)


def _downloaded(name: str) -> Path:
    hub = import_extra("huggingface_hub", "teacher")
    if name.count("/") != 1 or Path(name).parent.is_dir():  # a mistyped path is not for the hub to hear of
        raise TextnbError(f"there is no folder {name}; give --encoder a folder, or a full name such as {DEFAULT}")
    try:
        return Path(hub.snapshot_download(name, allow_patterns=_WANTED_FILES))
    except Exception as error:
        raise TextnbError(
            f"cannot download the encoder {name} ({_first_line(error)}); "
            "check the name and the network, or give --encoder a folder"
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
