"""The statistics that studies of confidence publish."""

from sureness.stats.association import Correlation, correlation

__all__ = ["Correlation", "correlation"]
