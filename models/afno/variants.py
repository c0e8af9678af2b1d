"""The variants of the paper's Tables IV and VI. Each is AFNO with other defaults."""

from typing import Literal

from pydantic import PositiveInt

from .model import AFNO, AFNOOptions


class _Variant(AFNO):
    role = "variant"


class ConvField(_Variant):
    """AFNO with a convolutional vector field."""

    name = "afno-conv"
    label = "AFNO-Conv"
    version = 1

    class Options(AFNOOptions):
        field: Literal["conv"] = "conv"


class PointwiseField(_Variant):
    """AFNO with a pointwise vector field."""

    name = "afno-mlp"
    label = "AFNO-MLP"
    version = 1

    class Options(AFNOOptions):
        field: Literal["pointwise"] = "pointwise"


class ResNetAutoencoder(_Variant):
    """AFNO with a ResNet as encoder and decoder."""

    name = "afno-res"
    label = "AFNO-Res"
    version = 1

    class Options(AFNOOptions):
        autoencoder: Literal["resnet"] = "resnet"


class DiscreteMap(_Variant):
    """AFNO with a discrete latent map in place of the vector field."""

    name = "afno-ar"
    label = "AFNO-AR"
    version = 1

    class Options(AFNOOptions):
        euler: Literal[False] = False


class Small(_Variant):
    """AFNO with half the latent channels and modes."""

    name = "afno-small"
    label = "AFNO-Small"
    version = 1

    class Options(AFNOOptions):
        latent: PositiveInt = 8
        modes: PositiveInt = 2


class Large(_Variant):
    """AFNO with twice the latent channels and modes."""

    name = "afno-large"
    label = "AFNO-Large"
    version = 1

    class Options(AFNOOptions):
        latent: PositiveInt = 32
        modes: PositiveInt = 8
