"""What `daastar eval` does not show of the shipped planners. All on test maps.

python benchmarks/shipped_planners.py tradeoff   # draws docs/pictures/tradeoff.png
python benchmarks/shipped_planners.py unseen     # the MPD maps that do not occur in training
python benchmarks/shipped_planners.py unlike     # each planner on the others' maps, and on whole cities

It reads datasets/mpd, datasets/tmpd.h5 and datasets/csm.h5, as docs/data.md builds them.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

from daastar import Planner
from daastar.data import open_split
from daastar.data.build.mazes import mazes
from daastar.data.build.output import save_store
from daastar.data.build.sampling import fingerprint, labelled
from daastar.evaluation import Candidate, at_qualities, score, score_batch, uniform_search
from daastar.maps.movingai import read_map
from daastar.memory import reuse_freed_memory
from daastar.metrics.formats import FORMATS
from daastar.metrics.measures import effort_saved, similarity
from daastar.metrics.table import join_scores, tabulate
from daastar.search.angular import Weights
from daastar.search.baselines import BASELINES

DATA = {"mpd": "datasets/mpd", "tmpd": "datasets/tmpd.h5", "csm": "datasets/csm.h5"}
TITLES = {"mpd": "MPD", "tmpd": "TMPD, rebuilt", "csm": "CSM, rebuilt"}
QUALITIES = 0, 0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 1
GREEDS = 1, 1.1, 1.25, 1.5, 2, 3, 5, 100  # of weighted A*, with diagonal moves as cheap as in the references
PROBLEMS_UNLIKE = 1500  # at most, of each set


def shipped(name):
    return Candidate(name, Planner.load(name))


def means(parts):
    return {name: np.nanmean(values) for name, values in join_scores(parts).items()}


def weighted_astar(sets, greed):
    parts = []
    for batch in (batch for own in sets for batch in own.batches(512)):
        searched = uniform_search(batch, Weights(lam=greed / (1 + greed)))
        saved = effort_saved(searched, uniform_search(batch))
        parts.append(similarity(searched, batch.reference) | {"Ep": saved})
    return means(parts)


def tradeoff():
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    for (name, data), panels in zip(DATA.items(), figure.subplots(2, 3, sharex="col").T, strict=True):
        sets = open_split(data, "test")
        by_family = score(sets, [Candidate("weighted-astar"), *at_qualities([shipped(name)], QUALITIES)])
        classical, *learned = [means(parts) for parts in zip(*by_family.values(), strict=True)]
        curves = {
            f"{name}, by quality": (QUALITIES, learned),
            "weighted A*, by weight": (GREEDS, [weighted_astar(sets, greed) for greed in GREEDS]),
            "the tables' weighted A*": ((2,), [classical]),
        }
        for label, (settings, rows) in curves.items():
            for setting, row in zip(settings, rows, strict=True):
                print(name, label, setting, *(f"{key} {row[key]:.2f}" for key in ("SPR", "PSIM", "Ep")))
            for panel, measure in zip(panels, ("SPR", "PSIM"), strict=True):
                points = [(row["Ep"], row[measure]) for row in rows]
                panel.plot(*np.transpose(points), "o-", ms=3, label=label)
                panel.set_ylabel(measure)
                for index in {0, (len(settings) - 2) // 2 % len(settings), len(settings) - 1}:
                    place = {"xytext": (2, 3), "textcoords": "offset points", "fontsize": 8}
                    panel.annotate(settings[index], points[index], **place)
        panels[0].set_title(TITLES[name])
        panels[1].legend(frameon=False, fontsize=9, loc="center")
        panels[1].set_xlabel("Ep: search saved against plain A*, %")
    figure.savefig("docs/pictures/tradeoff.png", dpi=100)


def unseen():
    """Training flips and rotates its maps, so such a copy counts as seen."""

    def maps(own):
        return own.take(np.arange(len(own))).passable

    seen = {fingerprint(grid) for own in open_split(DATA["mpd"], "train") for grid in maps(own)}
    candidates = [*map(Candidate, BASELINES), *at_qualities([shipped("mpd")], (0.5, 1))]
    kept = {}
    for own in open_split(DATA["mpd"], "test"):
        if (new := np.array([fingerprint(grid) not in seen for grid in maps(own)])).any():
            (rows,) = score([own], candidates).values()
            kept[own.family] = [{name: values[new] for name, values in row.items()} for row in rows]
            print(f"{own.family}: {new.sum() // own.starts_per_map} maps")
    print(FORMATS["markdown"](tabulate([candidate.name for candidate in candidates], kept)))


def unlike():
    files = sorted(Path(os.environ["DAASTAR_SHARED"], "data/street").glob("*_2_256.map"))
    cities, counts = list(map(read_map, files)), {"train": 0, "val": 0, "test": len(files)}
    built = {
        "generated mazes, 32²": mazes(counts | {"test": 100}),
        "cities, 128²": labelled("city", lambda _, number, __: cities[number][::2, ::2], counts, 0),
        "cities, 256²": labelled("city", lambda _, number, __: cities[number], counts, 0),
    }
    candidates = [Candidate("weighted-astar"), *at_qualities(list(map(shipped, DATA)), (0.5, 1))]
    print("| SPR / PSIM / Ep |", " | ".join(candidate.name for candidate in candidates), "|")
    with TemporaryDirectory() as scratch:
        stores = {title: Path(scratch, f"{number}.h5") for number, title in enumerate(built)}
        for title, blocks in built.items():
            save_store(stores[title], blocks)
        for title, data in ({TITLES[name]: data for name, data in DATA.items()} | stores).items():
            sets = open_split(data, "test")
            every = -(-sum(map(len, sets)) // PROBLEMS_UNLIKE)
            parts = [score_batch(own.take(np.arange(0, len(own), every)), candidates) for own in sets]
            rows = map(means, zip(*parts, strict=True))
            cells = (" / ".join(f"{row[key]:.0f}" for key in ("SPR", "PSIM", "Ep")) for row in rows)
            print(f"| {title} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (tradeoff, unseen, unlike)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    reuse_freed_memory()
    jobs[parser.parse_args().job]()
