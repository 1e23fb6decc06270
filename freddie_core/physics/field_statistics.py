"""Means, normals and angles of the field in windows, with errors by leaving out each block of time in turn.

Neighbouring samples are far from independent, so an error from their number would be several times too small.
Vectors are [..., 3], normals are unit vectors in the planet's frame, and what is undefined comes out as NaN.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from freddie_core.planet import Planet
from freddie_core.regions import Region

BLOCKS = 6
_STEP = 1e-4  # radii
_ROUNDING = 1e-10  # of the largest eigenvalue, or of the product of two fields
_NORTH, _SUNWARD = np.array([0.0, 0, 1]), np.array([1.0, 0, 0])


class Estimate(NamedTuple):
    value: np.ndarray
    error: np.ndarray

    @classmethod
    def of(cls, versions: np.ndarray) -> Self:
        """From a quantity of the whole window, and then of the window without each block."""
        return cls(versions[0], _standard_error(versions[1:] - versions[0]))


def block_sums(field: np.ndarray, scalars: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of samples in time order. [BLOCKS, 4, 4]: the sums of the products of (1, Bx, By, Bz).

    And [BLOCKS, 2, k]: the count and the sum of each of k `scalars`, which may be NaN.
    """
    size = BLOCKS * -(-len(field) // BLOCKS)
    # Spread out, so that the blocks differ by one sample at most.
    places = np.arange(len(field)) * size // max(len(field), 1)
    vectors, others = np.zeros((size, 4)), np.zeros((size, 2, scalars.shape[1]))
    vectors[places, 0], vectors[places, 1:] = 1, field
    others[places, 0], others[places, 1] = np.isfinite(scalars), np.nan_to_num(scalars)
    blocks = vectors.reshape(BLOCKS, -1, 4)
    return blocks.transpose(0, 2, 1) @ blocks, others.reshape(BLOCKS, -1, *others.shape[1:]).sum(1)


@dataclass(frozen=True)
class Moments:
    """Of many windows. Along the first axis come the whole window, then the window without each of its blocks."""

    products: np.ndarray
    scalars: np.ndarray
    """[1 + BLOCKS, windows, k]: their means."""

    @classmethod
    def of(cls, products: np.ndarray, scalars: np.ndarray) -> Self:
        """From the `block_sums` of each window, stacked."""
        products, scalars = (
            np.concatenate([whole := blocks.sum(1)[None], whole - blocks.swapaxes(0, 1)])
            for blocks in (products, scalars)
        )
        return cls(ratio(products, products[..., :1, :1]), ratio(scalars[..., 1, :], scalars[..., 0, :]))

    @property
    def mean(self) -> np.ndarray:
        return self.products[..., 0, 1:]

    @property
    def covariance(self) -> np.ndarray:
        return self.products[..., 1:, 1:] - self.mean[..., :, None] * self.mean[..., None, :]

    @property
    def scatter(self) -> np.ndarray:
        """The rms length of the field's departure from its mean."""
        return np.sqrt(np.maximum(np.trace(self.covariance, axis1=-2, axis2=-1), 0))


def model_normal(planet: Planet, boundary: Region, time: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Outward from the mean boundary, scaled to pass through each position (km): the stand-off's gradient."""
    slopes = [
        planet.standoff(boundary, time, position + step) - planet.standoff(boundary, time, position - step)
        for step in _STEP * planet.radius * np.eye(3)
    ]
    return unit(np.column_stack(slopes))


def minimum_variance(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal, and the middle eigenvalue over the least. A field that varies along one line gives none."""
    known = np.isfinite(covariance).all((-2, -1))
    values, directions = np.linalg.eigh(np.where(known[..., None, None], covariance, 0))
    least, middle, largest = np.moveaxis(values, -1, 0)
    floor = _ROUNDING * largest
    known &= middle > np.maximum(floor, 0)
    normal = np.where(known[..., None], directions[..., 0], np.nan)
    return normal, np.where(known, ratio(middle, np.maximum(least, floor)), np.nan)


def coplanarity_normal(upstream: np.ndarray, downstream: np.ndarray) -> np.ndarray:
    """For shocks only. Parallel fields give none."""
    across = np.cross(downstream, upstream)
    apart = length(across) > _ROUNDING * length(upstream) * length(downstream)
    return np.where(apart[..., None], unit(np.cross(across, downstream - upstream)), np.nan)


def boundary_axes(normal: np.ndarray) -> np.ndarray:
    """Rows L, M and N for one normal: L is north within the boundary (sunward over a pole), and M = N x L."""
    towards = _NORTH if abs(normal[2]) < 0.999 else _SUNWARD
    along = unit(towards - (towards @ normal) * normal)
    return np.array([along, np.cross(normal, along), normal])


def direction_error(normals: np.ndarray) -> np.ndarray:
    """Degrees, for a normal that was found from each of `Moments`' versions of a window."""
    return np.minimum(_standard_error(acute_angle(normals[1:], normals[0])), 90)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)


def unit(vectors: np.ndarray) -> np.ndarray:
    return ratio(vectors, length(vectors)[..., None])


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Degrees, from 0 to 180."""
    a, b = unit(a), unit(b)
    return np.degrees(np.arctan2(length(np.cross(a, b)), dot(a, b)))


def acute_angle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Degrees between two lines, from 0 to 90."""
    angle = angle_between(a, b)
    return np.minimum(angle, 180 - angle)


def _standard_error(departures: np.ndarray) -> np.ndarray:
    """The jackknife's, from how far a quantity moves [BLOCKS, ...] when each block is left out."""
    return np.sqrt((BLOCKS - 1) * np.mean(departures**2, axis=0))
