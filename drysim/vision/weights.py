"""What the two neural segmenters share: files of weights, and the number format."""

import pickle
from pathlib import Path
from typing import TYPE_CHECKING

from drysim.errors import DrysimError, InputError
from drysim.io.model_files import ModelFile

if TYPE_CHECKING:
    import torch

UNET_FILE = ModelFile("drysim_unet", 1, "drysim vision train")


def weights_file(name: str | Path) -> Path:
    """A file of the user's, or the safetensors of a model on the Hugging Face hub."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    path = Path(name)
    if path.is_dir():
        path /= "model.safetensors"
    if path.is_file():
        return path
    if path.suffix in (".pth", ".pt", ".safetensors") or len(path.parts) != 2:
        raise InputError(f"{path} does not exist. Give a weights file or a name on the hub.")
    try:
        cached = try_to_load_from_cache(str(name), "model.safetensors")
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(str(name), "model.safetensors")
        )
    except Exception as error:  # The hub's client has no one base for its network errors.
        raise DrysimError(
            f"Cannot download '{name}' from the Hugging Face hub ({type(error).__name__}). Check "
            "the name, the connection and that HF_HOME can be written to, or give --weights."
        ) from error


def read_weights(path: Path) -> "dict[str, torch.Tensor]":
    """Tensors by name, from safetensors or a PyTorch checkpoint. No code in the file runs."""
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        weights = torch.load(path, map_location="cpu", weights_only=True)
        if isinstance(weights, dict) and all(map(torch.is_tensor, weights.values())):
            return weights
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, LookupError):
        pass
    raise InputError(f"{path} is not a file of plain weights. Is it whole, and the right file?")


def has_fast_bfloat16() -> bool:
    """Whether the processor has instructions for it. Without them it is slower than float32."""
    import torch

    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def mixed_precision() -> "torch.autocast":
    import torch

    return torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16())
