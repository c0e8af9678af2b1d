"""The same networks from stock neuraloperator and torch, trained and rolled out the ordinary way."""

import copy
from types import SimpleNamespace
from unittest.mock import patch

import torch
from neuralop.layers.fno_block import FNOBlocks
from neuralop.models import FNO
from torch import nn
from torch.nn.functional import gelu, mse_loss

from bench.layers.convolution import GroupNorm, LocalConv, PointConv, UpConv


def stock_fno(grid, width, modes):
    return FNO((2 * modes - 1,) * len(grid), 1, 1, width, positional_embedding=None, use_channel_mlp=False)


class Stack(nn.Module):
    def __init__(self, dims, inputs, outputs, options):
        super().__init__()
        pointwise, width = (nn.Conv1d, nn.Conv2d)[dims - 1], options.width
        self.lift, self.head = pointwise(inputs, width, 1), pointwise(width, outputs, 1)
        modes = (2 * options.modes - 1,) * dims
        self.blocks = nn.ModuleList(
            FNOBlocks(width, width, modes, use_channel_mlp=False) for _ in range(options.layers)
        )

    def forward(self, x):
        x = self.lift(x)
        for block in self.blocks:
            x = gelu(block(x))
        return self.head(x)


class StockAFNO(nn.Module):
    def __init__(self, dims, options, dt):
        super().__init__()
        latent, embedding, self.dt = options.latent, options.embedding, dt
        self.encoder, self.decoder = Stack(dims, 1, latent, options), Stack(dims, latent, 1, options)
        self.field = Stack(dims, latent + embedding, latent, options)
        self.embed = nn.Sequential(nn.Linear(1, embedding), nn.GELU(), nn.Linear(embedding, embedding))

    def velocity(self, z):
        b = self.embed(z.new_full((len(z), 1), self.dt))
        return self.field(torch.cat([z, b.view(*b.shape, *[1] * (z.dim() - 2)).expand(-1, -1, *z.shape[2:])], 1))

    def loss(self, frames):
        z = self.encoder(frames[:, 0])
        v = self.velocity(z)
        total = 0.5 * mse_loss(v, (self.encoder(frames[:, 1]) - z) / self.dt)
        for step in range(1, frames.shape[1]):
            z = z + self.dt * (v if step == 1 else self.velocity(z))
            total = total + 0.1 * mse_loss(self.decoder(z), frames[:, step])
        return total

    @torch.inference_mode()
    def rollout(self, u, steps):
        z, frames = self.encoder(u), []
        for _ in range(steps):
            z = z + self.dt * self.velocity(z)
            frames.append(self.decoder(z))
        return torch.stack(frames, 1)


def _trainer(network, loss, steps):
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)

    def work():
        for _ in range(steps):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()

    return work


def _ready(network, parts, device, compiled):
    for part in parts if compiled else ():
        part.compile(dynamic=False)
    return network.to(device)


def fno_training(size, steps, device, compiled):
    grid, width, modes, batch = size
    network = _ready(network := stock_fno(grid, width, modes), [network], device, compiled)
    x, y = 0.01 * torch.randn(2, batch, 1, *grid, device=device)
    return _trainer(network, lambda: mse_loss(network(x), y), steps)


def fno_rollout(size, steps, device, compiled):
    grid, width, modes, batch = size
    network = _ready(network := stock_fno(grid, width, modes), [network], device, compiled).eval()
    u0 = torch.randn(batch, 1, *grid, device=device)

    @torch.inference_mode()
    def work():
        frames = [u0]
        for _ in range(steps):
            frames.append(network(frames[-1]))
        return torch.stack(frames[1:], 1)

    return work


def _afno(grid, options, device, compiled):
    network = StockAFNO(len(grid), SimpleNamespace(**options), 0.01)
    return _ready(network, [network.encoder, network.field, network.decoder], device, compiled)


def afno_training(grid, options, batch, device, compiled):
    network, frames = _afno(grid, options, device, compiled), 0.01 * torch.randn(batch, 6, 1, *grid, device=device)
    return _trainer(network, lambda: network.loss(frames), 1)


def afno_rollout(grid, options, steps, device, compiled):
    network, u0 = _afno(grid, options, device, compiled).eval(), torch.randn(1, 1, *grid, device=device)
    return lambda: network.rollout(u0, steps)


class _Doubling(nn.Module):
    """A transposed convolution as pdearena has it, with zeros beyond the edges. That only spares it work."""

    def __init__(self, inputs, outputs, dims):
        super().__init__()
        self.conv = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)[dims - 1](inputs, outputs, 4, 2, 1)

    def forward(self, field, grid):
        return self.conv(field)


def _stock_layer(layer, dims):
    conv = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[dims - 1]
    match layer:
        case LocalConv(conv=own, dilation=step):
            return conv(own.in_channels, own.out_channels, 3, own.stride[-1], step, step, padding_mode="circular")
        case UpConv(conv=own):
            return _Doubling(own.in_channels, own.out_channels, dims)
        case PointConv():
            return conv(layer.in_features, layer.out_features, 1)
        case GroupNorm():
            return nn.GroupNorm(layer.num_groups, layer.num_channels)
    for name, part in layer.named_children():
        setattr(layer, name, _stock_layer(part, dims))
    return layer


def convolutional_training(model, batch, steps, device, compiled):
    """The model's network, with each layer replaced by torch's own."""
    problem = model.problem
    network = _stock_layer(copy.deepcopy(model.network), problem.dims)
    network = _ready(network, [network], device, compiled)
    x, y = 0.01 * torch.randn(2, batch, problem.channels, *problem.grid, device=device)
    work = _trainer(network, lambda: mse_loss(network(x), y), steps)
    return patch("bench.models.unet.joined", lambda *fields: torch.cat(fields, 1))(work)
