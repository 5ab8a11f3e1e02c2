"""Datasets. Every source yields the same `Problems` record; only `datamodule` imports torch."""

from daastar.data.problems import SPLITS, Layout, Problems, ProblemSet, Split
from daastar.data.sources import folds, open_split

__all__ = ["SPLITS", "Layout", "ProblemSet", "Problems", "Split", "folds", "open_split"]
