"""The models' generative stories in plain NumPy, which share no code with the package."""

import numpy as np
import pandas as pd
from scipy.special import expit, log_ndtr, logit


def cncb(rng, strength, sigma=1.0, theta=0.0, noise=0.5, boost=0.2, criterion=0.0, bias=1.0):
    """Trials, and the confidence evidence toward each response."""
    x = rng.normal(strength, sigma)
    response = np.sign(x - theta)
    w = bias * ((1 - boost) * x + boost * strength - theta - criterion) / sigma + rng.normal(0, noise, len(x))
    return pd.DataFrame({"stimulus": strength, "response": response}), response * w


def distorted(evidence, gamma, p0):
    return expit(gamma * (log_ndtr(evidence) - log_ndtr(-evidence)) + (1 - gamma) * logit(p0))
