"""SAM 2's parts, on batches of small crops. Arrays go in and out; PyTorch is loaded with the first network.

`transformers` has a session that drives these parts too, but it takes one frame for all targets, remembers every
mask, and withholds the predicted overlap.
"""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.refining.model import model_folder

_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # of red, green and blue
_CELL = 16  # input pixels a side of a cell of the coarsest features
_NO_POINT, _CLICK, _CORNERS = [-1], [1], [2, 3]  # the model's labels for points
_loading = threading.Lock()

Features = list[Any]  # of one crop: a tensor (1, channels, rows, columns) for each of three levels, the finest first


class MaskChoices(NamedTuple):
    """The model's answers to one question."""

    logits: np.ndarray  # (n, size / 4, size / 4), positive on the object
    quality: np.ndarray  # (n,) the overlap that it expects each to have with the true mask
    pointers: np.ndarray  # (n, 256) its summary of each object
    presence: float  # the log-odds that the object is in the crop


class SamNetwork:
    """SAM 2, set up for square inputs of `size` pixels."""

    def __init__(self, folder: Path, device: str, size: int) -> None:
        import torch
        from transformers import Sam2VideoConfig, Sam2VideoModel

        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError, TypeError) as fault:
            raise ValueError(f"PyTorch cannot use the device {device!r}: {str(fault).splitlines()[0]:.200}") from None
        cells = size // _CELL
        try:
            if (kind := Sam2VideoConfig.get_config_dict(folder)[0].get("model_type")) != Sam2VideoConfig.model_type:
                raise ValueError(f"its type is {kind}")
            config: Any = Sam2VideoConfig.from_pretrained(folder)
            config.image_size = config.prompt_encoder_config.image_size = size
            config.vision_config.backbone_feature_sizes = [[cells * step] * 2 for step in (4, 2, 1)]
            config.memory_attention_rope_feat_sizes = [cells, cells]
            model = Sam2VideoModel.from_pretrained(folder, config=config, use_safetensors=True, dtype=torch.float32)
        except Exception as fault:  # each of the readers has its own
            raise ValueError(f"{folder} does not hold a sound SAM 2 model: {fault!s:.200}") from None
        self.size, self._device = size, device
        self._model: Any = model.requires_grad_(False).to(device)
        self._grid_positions = self._model.get_image_wide_positional_embeddings()
        # The codes of position depend on the size alone.
        blank = self._tensor(np.zeros((1, 3, size, size)))
        encoded = self._model.get_image_features(blank, return_dict=True)
        self._positions = encoded.fpn_position_encoding[-1]
        self._memory_positions = _tokens(self._model.memory_encoder(_grid(self._positions), blank[:, :1])[1])

    def encode(self, crops: Sequence[np.ndarray]) -> list[Features]:
        """The features of 8-bit BGR crops, in one batch."""
        encoded = self._model.get_image_features(self._tensor(model_input(crops)), return_dict=True)
        return [[_grid(level[:, [place]]) for level in encoded.fpn_hidden_states] for place in range(len(crops))]

    def prompted(self, features: Features, points: np.ndarray, several: bool = True) -> MaskChoices:
        """The object under one point, or between two corners: three readings of that, or the one best."""
        plain = features[-1] + self._model.no_memory_embedding.reshape(1, -1, 1, 1)
        return self._decode(features, plain, points, _CLICK if len(points) == 1 else _CORNERS, several)

    def recalled(self, features: Features, memories: Sequence[np.ndarray], pointers: np.ndarray) -> MaskChoices:
        """The object that earlier masks showed. Both come as the anchor's, then from the newest to the oldest."""
        import torch
        from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

        model = self._model
        # The last of the learned codes of age marks a prompted frame.
        ages = [
            self._memory_positions + model.memory_temporal_positional_encoding[age - 1] for age in range(len(memories))
        ]
        pointer_ages = self._tensor(
            np.r_[len(pointers), 1 : len(pointers)] / (model.config.max_object_pointers_in_encoder - 1)
        )
        coded = model.temporal_positional_encoding_projection_layer(
            get_1d_sine_pe(pointer_ages.clamp(max=1), model.hidden_dim)
        )
        pieces = pointers.reshape(-1, 1, model.mem_dim)
        ages.append(coded[:, None].repeat_interleave(len(pieces) // len(pointers), 0))
        memory = self._tensor(np.concatenate([*memories, pieces]))
        attended = model.memory_attention(_tokens(features[-1]), memory, self._positions, torch.cat(ages), len(pieces))
        return self._decode(
            features, _grid(attended.reshape(-1, 1, model.hidden_dim)), np.zeros((1, 2)), _NO_POINT, True
        )

    def memory(self, features: Features, coverage: np.ndarray) -> np.ndarray:
        """What `recalled` needs of a crop, of whose pixels the object covers these shares."""
        config = self._model.config
        mask = self._tensor(coverage[None, None] * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc)
        return _tokens(self._model.memory_encoder(features[-1], mask)[0]).float().cpu().numpy()

    def _decode(
        self, features: Features, top: Any, points: np.ndarray, labels: list[int], several: bool
    ) -> MaskChoices:
        sparse, dense = self._model.prompt_encoder(
            input_points=self._tensor(points[None, None]),
            input_labels=self._tensor(np.array([[labels]])).int(),
            input_boxes=None,
            input_masks=None,
        )
        logits, quality, tokens, presence = self._model.mask_decoder(
            image_embeddings=top,
            image_positional_embeddings=self._grid_positions,
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=several,
            high_resolution_features=features[:-1],
        )
        answers = (
            each[0, 0].float().cpu().numpy() for each in (logits, quality, self._model.object_pointer_proj(tokens))
        )
        return MaskChoices._make((*answers, float(presence)))

    def _tensor(self, array: np.ndarray) -> Any:
        import torch

        return torch.as_tensor(array, dtype=torch.float32, device=self._device)


def model_input(images: Sequence[np.ndarray]) -> np.ndarray:
    """8-bit BGR images as (n, 3, height, width), in the colours and levels that the model was trained on."""
    return ((np.stack(images)[..., ::-1] / np.float32(255) - _MEAN) / _SPREAD).transpose(0, 3, 1, 2)


def network(model: str | Path, device: str, size: int) -> SamNetwork:
    """The network for one size of input. The last few are kept, and threads may share them."""
    with _loading:
        return _loaded(model, device, size)


@lru_cache(4)
def _loaded(model: str | Path, device: str, size: int) -> SamNetwork:
    folder = model_folder(model)
    from transformers.utils import logging

    # Loading prints a bar and notes on the published configuration. The settings are the whole program's.
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return SamNetwork(folder, device, size)
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _grid(tokens: Any) -> Any:
    side = round(len(tokens) ** 0.5)
    return tokens.permute(1, 2, 0).reshape(1, -1, side, side)


def _tokens(grid: Any) -> Any:
    return grid.flatten(2).permute(2, 0, 1)
