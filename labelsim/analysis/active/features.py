"""Attributes as a classifier takes them."""

import numpy as np
import pandas as pd


def standardised(attributes: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and deviation 1; a missing value becomes its column's median."""
    filled = np.asarray(attributes, float)
    if (missing := np.isnan(filled)).any():
        filled = np.where(missing, np.nan_to_num(medians(filled)), filled)
    varies = (filled != filled[0]).any(axis=0)
    # Scaled down first, so that the squares of huge values cannot overflow.
    centred = filled / np.where(varies, np.abs(filled).max(axis=0), np.inf)
    centred -= centred.mean(axis=0)
    return centred / np.where(varies, centred.std(axis=0), 1)


def medians(attributes: np.ndarray) -> np.ndarray:
    """Of each column's known values; NaN if it has none."""
    return pd.DataFrame(attributes).median().to_numpy()


def leading_components(features: np.ndarray, count: int) -> np.ndarray:
    """The strongest principal components, scaled together to a mean variance of 1."""
    scaled = standardised(features)
    directions = np.linalg.eigh(scaled.T @ scaled).eigenvectors[:, ::-1][:, :count]
    components = scaled @ directions
    return components / (components.std() or 1)
