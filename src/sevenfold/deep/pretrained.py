"""Image models of the transformers library: fetched once, and rebuilt from arrays afterwards."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from transformers.utils import logging as transformers_logging

from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.deep.arrays import Standardiser
from sevenfold.deep.backbone import Backbone
from sevenfold.deep.runtime import tensors_of, weights_of

# Only these are built, because the settings of some other types name things to download.
KINDS = (
    *("convnext", "convnextv2", "deit", "dinov2", "dinov2_with_registers"),
    *("mobilenet_v2", "regnet", "resnet", "swin", "swinv2", "vit"),
)
# Their checkpoints often lack the pooling layer, so the class token stands for the image.
_READ_AT_CLASS_TOKEN = "deit", "vit"
_USUAL_SIDE = 224
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class Encoder(nn.Module):
    """Pixels to features. Nothing is fetched to build it."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        require(backbone.kind in KINDS, "the type of the pretrained model")
        self.backbone_name, self.kind = backbone.name, backbone.kind
        settings = _own_settings(backbone.kind, backbone.settings)
        config = transformers.AutoConfig.for_model(backbone.kind, **settings)
        with _quiet():
            self.model = _load(None, config, state_dict=tensors_of(backbone.weights))

    def forward(self, pixels: Tensor) -> Tensor:
        try:
            output = self.model(pixel_values=pixels)
        except ValueError as error:
            raise InputError(f"{self.backbone_name} refuses the images: {_line(error)}") from error
        if self.kind in _READ_AT_CLASS_TOKEN:
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)

    def train(self, mode: bool = True) -> Self:
        """Never in training mode: small batches would spoil the pretrained batch statistics."""
        return super().train(False)


class Tunable(nn.Module):
    """An encoder, the standardising of its features, and a head."""

    def __init__(self, encoder: Encoder, scaling: Standardiser, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head
        self.mean = nn.Buffer(torch.tensor(scaling.mean, dtype=torch.float32))
        self.deviation = nn.Buffer(torch.tensor(scaling.deviation, dtype=torch.float32))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head((self.encoder(pixels) - self.mean) / self.deviation)


def fetch(name: str, side: int | None) -> Backbone:
    """The model in the folder `name`, or else of that name on the Hub. No code comes with it."""
    folder = Path(name).expanduser()
    local = folder.is_dir()
    source = str(folder) if local else name
    if not local and (folder.is_absolute() or name.startswith(".") or folder.exists()):
        raise InputError(f"Cannot load the pretrained model {name}: there is no such folder")
    try:
        with _quiet():
            described = transformers.PreTrainedConfig.get_config_dict(source)[0]
            if (kind := described.get("model_type")) not in KINDS:
                found = f"its type is {kind}" if kind else "it has no config.json with a model type"
                raise InputError(f"{found}, and the supported types are {', '.join(KINDS)}")
            settings = _own_settings(kind, described)
            config = transformers.AutoConfig.for_model(kind, **settings)
            model = _load(source, config)
            processing: dict[str, Any] = dict(_IMAGENET)
            if not local or (folder / "preprocessor_config.json").exists():
                processing |= transformers.ImageProcessingMixin.get_image_processor_dict(source)[0]
    except Exception as error:  # the Hub's client, transformers and safetensors share no base
        cause = _line(error)
        if not (local or isinstance(error, InputError)):
            cause = f"check its name and the connection, or give a local folder ({cause})"
        raise InputError(f"Cannot load the pretrained model {name}: {cause}") from error
    if not processing.get("do_normalize", True):
        processing |= {"image_mean": 0, "image_std": 1}
    mean, deviation = (np.resize(processing[key], 3).astype(np.float32) for key in _IMAGENET)
    return Backbone(
        name=folder.resolve().name if local else name,
        kind=kind,
        settings=_own_settings(kind, json.loads(config.to_json_string(use_diff=False))),
        weights=weights_of(model),
        side=int(side or _side(processing, config)),
        mean=mean[: config.num_channels],
        deviation=deviation[: config.num_channels],
    )


def _own_settings(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Those of the architecture. The general ones can name code and kernels to download."""
    general = transformers.PreTrainedConfig().to_dict()
    own = transformers.AutoConfig.for_model(kind).to_dict().keys() - general.keys()
    own -= {"out_features", "out_indices", "stage_names"}  # derived, and unused here
    return {name: value for name, value in settings.items() if name in own}


def _load(source: str | None, config: Any, **options: Any) -> nn.Module:
    if config.model_type in _READ_AT_CLASS_TOKEN:
        options["add_pooling_layer"] = False
    architecture: Any = transformers.MODEL_MAPPING[type(config)]
    model, report = architecture.from_pretrained(
        source, config=config, dtype=torch.float32, output_loading_info=True, **options
    )
    unused = "mask_token", "num_batches_tracked"
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith(unused)):
        raise InputError(f"the pretrained weights lack {missing[0]}")
    return model


def _side(processing: dict[str, Any], config: Any) -> int:
    """The size of the images that the model was trained on."""
    crop = processing.get("do_center_crop", True) and processing.get("crop_size")
    size = crop or processing.get("size") or getattr(config, "image_size", _USUAL_SIDE)
    sides: Any = [side for side in size.values() if side] if isinstance(size, dict) else size
    return int(np.min(sides))


def _line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the libraries' progress bars, retries and lists of the layers that are not used."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels, bars = [log.level for log in loggers], transformers_logging.is_progress_bar_enabled()
    for log in loggers:
        log.setLevel(logging.CRITICAL)
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        for log, level in zip(loggers, levels, strict=True):
            log.setLevel(level)
        if bars:
            transformers_logging.enable_progress_bar()
