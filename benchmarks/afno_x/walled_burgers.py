"""Writes walled-burgers.npy: Burgers between walls where u = 0, by finite differences. See docs/afno-x.md."""

import numpy as np

TRAJECTORIES, CELLS, KEPT, FRAMES, DT, NU, SUBSTEPS = 320, 384, slice(1, None, 3), 100, 0.005, 0.01, 25


def rate(u):
    padded = np.concatenate([-u[:, :1], u, -u[:, -1:]], 1)  # odd mirror cells put the zero on the walls
    flux = (padded[:, 1:] + padded[:, :-1]) ** 2 / 8 - NU * CELLS * np.diff(padded)
    return -CELLS * np.diff(flux)


if __name__ == "__main__":
    x, modes, h = (np.arange(CELLS) + 0.5) / CELLS, np.arange(1, 7)[:, None], DT / SUBSTEPS
    u = np.random.default_rng(0).normal(size=(TRAJECTORIES, 6)) @ (np.sin(np.pi * modes * x) / modes)
    u /= np.abs(u).max(1, keepdims=True)
    frames = [u[:, KEPT]]
    for _ in range(FRAMES):
        for _ in range(SUBSTEPS):
            u = u + h * rate(u + h / 2 * rate(u))
        frames.append(u[:, KEPT])
    np.save("walled-burgers.npy", np.stack(frames, 1)[:, :, None].astype(np.float32))
