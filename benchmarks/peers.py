"""The same networks from stock neuraloperator, trained and rolled out the ordinary way."""

import torch
from neuralop.layers.fno_block import FNOBlocks
from neuralop.models import FNO
from torch import nn
from torch.nn.functional import gelu, mse_loss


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


def training_step(network, loss):
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)

    def step():
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()

    return step


@torch.inference_mode()
def rollout(network, u, steps):
    frames = [u]
    for _ in range(steps):
        frames.append(network(frames[-1]))
    return torch.stack(frames[1:], 1)
