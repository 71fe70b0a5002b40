"""Extreme learning machines: a random hidden layer, and five ways to fit its output weights."""

from fslib.elm.least_squares import ELM, RegularizedELM, ReweightedELM, WeightedELM
from fslib.elm.orelm import ORELM

__all__ = ["ELM", "ORELM", "RegularizedELM", "ReweightedELM", "WeightedELM"]
