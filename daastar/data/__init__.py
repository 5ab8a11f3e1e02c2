"""Datasets. Every source yields the same `Problems` record; only `datamodule` imports torch."""

from typing import TYPE_CHECKING

from daastar.exports import lazy_exports

if TYPE_CHECKING:
    from daastar.data.build.output import save_splits as save_splits
    from daastar.data.memory import from_arrays as from_arrays
    from daastar.data.problems import SPLITS as SPLITS
    from daastar.data.problems import Layout as Layout
    from daastar.data.problems import Problems as Problems
    from daastar.data.problems import ProblemSet as ProblemSet
    from daastar.data.problems import Split as Split
    from daastar.data.sources import folds as folds
    from daastar.data.sources import open_split as open_split

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "build.output": "save_splits",
        "memory": "from_arrays",
        "problems": "SPLITS Layout ProblemSet Problems Split",
        "sources": "folds open_split",
    },
)
