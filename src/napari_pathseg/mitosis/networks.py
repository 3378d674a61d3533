"""The two stages. Both take 8-bit RGB values as floats."""

import re
from collections.abc import Mapping

from torch import Tensor, nn

from napari_pathseg.nn.blocks import ConvNorm, ResidualBlock


def _centred(pictures: Tensor) -> Tensor:
    return (pictures - 144) / 64


class Finder(nn.Module):
    """Stage 1. For each cell of 8 x 8 pixels: a logit, and the way to the mitosis in cells."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            ConvNorm(3, 16, 4, 2),
            nn.ReLU(inplace=True),
            ConvNorm(16, 32, 4, 2),
            nn.ReLU(inplace=True),
            ResidualBlock(32),
            ConvNorm(32, 64, 4, 2),
            nn.ReLU(inplace=True),
            ResidualBlock(64),
            ConvNorm(64, 64, 1),
            nn.ReLU(inplace=True),
        )
        self.head = nn.Conv2d(64, 3, 1)
        assert self.head.bias is not None
        self.head.bias.data[0] = -4

    def forward(self, pictures: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.layers(_centred(pictures)))
        return outputs.float()


class _Halving(nn.Module):
    """A residual block that halves the size and doubles the width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = ConvNorm(width, 2 * width, stride=2)
        self.second = ConvNorm(2 * width, 2 * width)
        self.shortcut = ConvNorm(width, 2 * width, 1, 2)

    def forward(self, values: Tensor) -> Tensor:
        changed: Tensor = self.second(self.first(values).relu_())
        return changed.add_(self.shortcut(values)).relu_()


class Classifier(nn.Module):
    """Stage 2: the first three stages of a ResNet-18. A logit for the centre of each patch."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = ConvNorm(3, 64, 7, 2)
        self.stem[0].padding = (0, 0)  # type: ignore[assignment]
        self.layer1 = nn.Sequential(ResidualBlock(64), ResidualBlock(64))
        self.layer2 = nn.Sequential(_Halving(64), ResidualBlock(128))
        self.layer3 = nn.Sequential(_Halving(128), ResidualBlock(256))
        self.head = nn.Linear(256, 1)

    def forward(self, patches: Tensor) -> Tensor:
        values = nn.functional.max_pool2d(self.stem(_centred(patches)), 3, 2).relu_()
        # Only the centre is judged, so the rim is dropped as the features come to cover it.
        values = self.layer1[1](_inner(self.layer1[0](values), 2))
        values = self.layer3(self.layer2(values))
        logits: Tensor = self.head(_inner(values, 1).mean((2, 3)))
        return logits[:, 0].float()

    def start_from(self, resnet18: Mapping[str, Tensor]) -> None:
        """Take the weights of a ResNet-18 with the names that timm and torchvision give them.

        Its first layers find edges and colours well enough, and are not trained further.
        """
        own = [name for name in self.state_dict() if not name.startswith("head")]
        self.load_state_dict({name: resnet18[_usual_name(name)] for name in own}, strict=False)
        self.freeze_first_layers()

    def freeze_first_layers(self) -> None:
        self.stem.requires_grad_(False)
        self.layer1.requires_grad_(False)


def _inner(values: Tensor, rim: int) -> Tensor:
    return values[..., rim:-rim, rim:-rim]


def _usual_name(name: str) -> str:
    def usual(found: re.Match[str]) -> str:
        return ("conv", "bn")[int(found[2])] + ("2" if found[1] == "second" else "1")

    return re.sub(r"(stem|first|second)\.(\d)", usual, name).replace("shortcut", "downsample")
