"""The peel paper's three networks, and the one file in which a trained one is kept.

References
----------
.. [1] "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM and Multimodal
   Feature Fusion".
.. [2] Ronneberger, O., Fischer, P. and Brox, T. (2015). U-Net: Convolutional networks for
   biomedical image segmentation. arXiv:1505.04597. Second hand, from reference lists on GitHub.
.. [3] Very Deep Convolutional Networks for Large-Scale Image Recognition. arXiv:1409.1556. Second
   hand, from timm.
"""

from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from drysim.checks import check_choice, check_integer
from drysim.errors import InputError
from drysim.training_loop import load_weights, weights_of
from drysim.vision.weights import UNET_FILE, read_weights, weights_file

VARIANTS = ("vgg16", "vgg16-untrained", "plain")
VGG_WEIGHTS = "timm/vgg16.tv_in1k"
STRIDE = 16
_IMAGENET_MEAN, _IMAGENET_SD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_WIDTHS = (64, 128, 256, 512, 512)
_DECODER_WIDTHS = (128, 64, 32, 16)


class UNet(nn.Module):
    """Four steps down and four up, each joined to its level of the encoder.

    The encoder is VGG16's 13 convolutions or, for `plain`, two normalised ones to a level. `size`
    is the longer side to which photos are shrunk.
    """

    def __init__(self, variant: str, size: int) -> None:
        super().__init__()
        self.variant = variant = check_choice("network", variant, VARIANTS)
        self.size = check_integer("The size in pixels", size, 64, 2048)
        self.features = _plain_encoder() if variant == "plain" else _vgg_encoder()
        below = (_WIDTHS[-1], *_DECODER_WIDTHS[:-1])
        self.decoder = nn.ModuleList(
            _two_convolutions(deep + skip, width)
            for deep, skip, width in zip(below, _WIDTHS[-2::-1], _DECODER_WIDTHS, strict=True)
        )
        self.head = nn.Conv2d(_DECODER_WIDTHS[-1], 1, 1)
        self.to(memory_format=torch.channels_last)

    def load_pretrained_encoder(self, weights: str | Path | None = None) -> None:
        path = weights_file(weights or VGG_WEIGHTS)
        found = {k: v for k, v in read_weights(path).items() if k.startswith("features.")}
        try:
            self.features.load_state_dict({k.removeprefix("features."): found[k] for k in found})
        except RuntimeError:
            raise InputError(
                f"{path} does not hold VGG16 weights, such as {VGG_WEIGHTS}."
            ) from None

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Logits of "piece" (batch, rows, columns) from RGB (batch, rows, columns, 3), 0 to 255."""
        rows, columns = images.shape[1:3]
        x = ((images / 255 - _IMAGENET_MEAN) / _IMAGENET_SD).permute(0, 3, 1, 2)
        x = functional.pad(x, (0, -columns % STRIDE, 0, -rows % STRIDE), "replicate")
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                skips.append(x)
            x = layer(x)
        for block in self.decoder:
            x = block(torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], dim=1))
        return self.head(x)[:, 0, :rows, :columns].float()


def _two_convolutions(inputs: int, width: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        convolution = nn.Conv2d(channels, width, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _plain_encoder() -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, width in zip((3, *_WIDTHS[:-1]), _WIDTHS, strict=True):
        layers += [nn.MaxPool2d(2), _two_convolutions(inputs, width)]
    return nn.Sequential(*layers[1:])


def _vgg_encoder() -> nn.Sequential:
    from timm.models.vgg import VGG, cfgs

    # Without the last pooling, and with the least classifier, which is thrown away.
    return VGG(cfgs["vgg16"][:-1], num_classes=0, mlp_ratio=1 / 512).features


def save_unet(network: UNet, path: Path, training: dict[str, Any]) -> None:
    about = {"variant": network.variant, "size": network.size, "training": training}
    UNET_FILE.write(path, about, weights_of(network))


def load_unet(path: Path) -> UNet:
    about, arrays = UNET_FILE.read(path)
    try:
        load_weights(network := UNet(about["variant"], about["size"]), arrays)
    except (KeyError, RuntimeError):
        raise UNET_FILE.damaged(path) from None
    return network.eval()
