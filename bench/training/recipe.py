"""How a model is trained, apart from what it is. Nothing here needs torch."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from bench.core.settings import Settings


class Recipe(Settings):
    """The keys that `--set` takes for all models or, as MODEL.KEY, for one. The defaults are the `paper` recipe."""

    first_fields = "steps batch lr horizon bfloat16"

    steps: PositiveInt  # of the optimiser
    batch: PositiveInt
    lr: PositiveFloat = 1e-3  # at its peak; it then falls to zero by a cosine
    horizon: PositiveInt = 5  # target frames in a training window
    bfloat16: bool = False  # products in bfloat16 while training; weights and evaluation stay float32
    output: Literal["native", "increment"] = "native"
    objective: Literal["native", "one-step", "pushforward", "unrolled"] = "native"
    root: bool = False  # minimise the objective's square root, whose gradient does not fade as the error falls
    noise: NonNegativeFloat = 0.0  # on the input frames, in units of the change from frame to frame
    optimizer: Literal["adam", "adamw", "soap"] = "adam"
    weight_decay: NonNegativeFloat = 0.0
    warmup_steps: NonNegativeInt = 0
    clip: NonNegativeFloat = 0.0  # the largest norm of the gradient; 0 for none
    ema: Annotated[float, Field(ge=0, lt=1)] = 0.0  # the decay of a running average of the weights; 0 for none
    select: Literal["last", "best"] = "last"  # the final weights, or those with the lowest validation error
    history: PositiveInt = 1  # frames that the model is given
    members: PositiveInt = 1  # rollouts of each test trajectory; training does not depend on it
    normalise: bool = True
    sampling: Literal["trajectories", "pairs"] = "trajectories"  # an epoch is a window of each, or every window
