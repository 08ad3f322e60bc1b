"""Numerical work, whose temporaries come from numpy. Run: python3 arrays.py"""
import numpy as np  # type: ignore


def step(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    nearest = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2).argmin(axis=1)
    return np.stack([points[nearest == k].mean(axis=0) for k in range(len(centres))])


points = np.random.default_rng(1).normal(size=(400, 3))
centres = points[:8].copy()
for _ in range(5000):
    centres = step(points, centres)
print(centres.sum())
