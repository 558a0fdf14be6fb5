"""Whether SAM 2 can run here, and where its weights come from. Nothing here loads PyTorch."""

import os
from importlib.util import find_spec
from pathlib import Path

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
CPU_BUILD_INDEX = "https://download.pytorch.org/whl/cpu"

_FILES = ("config.json", "model.safetensors")
_HUB_SECONDS = 10


def missing_extra() -> str | None:
    """How to install what the model needs, or None if it is there."""
    if find_spec("torch") and find_spec("transformers"):
        return None
    return (
        "Outlines need the sam extra. Install PyTorch's CPU build first, which is far smaller than its default:\n"
        f"  pip install torch --index-url {CPU_BUILD_INDEX}\n"
        "and then, in sketchtrack's folder:\n"
        '  pip install ".[sam]"'
    )


def download_notice(model: str | Path = DEFAULT_MODEL) -> str | None:
    """What using the model will download, or None if it is on this machine."""
    if _folder_here(model):
        return None
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

    try:
        size = get_hf_file_metadata(hf_hub_url(str(model), _FILES[-1]), timeout=_HUB_SECONDS).size or 0
    except Exception as fault:  # the hub's client passes on those of its HTTP library
        raise _unavailable(model, fault) from None
    return f"The model {model} ({size / 1e6:.0f} MB) will be downloaded from Hugging Face to {constants.HF_HUB_CACHE}."


def model_folder(model: str | Path) -> Path:
    """The folder of a model's files, which are downloaded if need be. A copy that is here needs no network."""
    if folder := _folder_here(model):
        return folder
    from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(str(model), name)) for name in _FILES][-1].parent
    except Exception as fault:
        raise _unavailable(model, fault) from None


def _folder_here(model: str | Path) -> Path | None:
    if advice := missing_extra():
        raise ValueError(advice)
    if not isinstance(model, str | os.PathLike):
        raise ValueError(f"a model is a name on Hugging Face or a folder, not {model!r:.60}")
    path = Path(model).expanduser()
    if path.is_dir() and all((path / name).is_file() for name in _FILES):
        return path
    # A mistyped path must not be sent to the hub as a name.
    is_name = isinstance(model, str) and len(path.parts) == 2 and not model.startswith((".", "~")) and not path.anchor
    if path.exists() or not is_name:
        wanted = f"a folder that holds {' and '.join(_FILES)}, nor a name such as {DEFAULT_MODEL}"
        raise ValueError(f"the model {model} is neither {wanted}")
    from huggingface_hub import try_to_load_from_cache

    copies = [try_to_load_from_cache(str(model), name) for name in _FILES]
    return Path(str(copies[0])).parent if all(isinstance(copy, str) for copy in copies) else None


def _unavailable(model: str | Path, fault: Exception) -> ValueError:
    cause = (str(fault).strip() or type(fault).__name__).splitlines()[0]
    return ValueError(
        f"the model {model} is not on this machine, and could not be fetched ({cause:.120}). Check its name and the "
        f"network; or copy {' and '.join(_FILES)} from huggingface.co/{model} to a folder, and give that "
        "folder as --model"
    )
