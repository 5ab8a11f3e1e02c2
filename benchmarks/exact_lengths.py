"""Every published optimal length of the Moving AI street and voxel maps. Needs DAASTAR_SHARED.

python benchmarks/exact_lengths.py
"""

import os
import time
from pathlib import Path

import numpy as np

from daastar import PreparedMap, load_map
from daastar.maps.movingai import read_scenarios

if __name__ == "__main__":
    complete = True
    for pattern in ("street/*.scen", "voxel/*.3dscen"):
        files = sorted(Path(os.environ["DAASTAR_SHARED"], "data").glob(pattern))
        count, matches, worst, began = 0, 0, 0.0, time.perf_counter()
        for scenarios in map(read_scenarios, files):
            plans = PreparedMap(load_map(scenarios.map_path).grid).find_paths(
                scenarios.starts, scenarios.goals
            )
            costs = [plan.cost for plan in plans]
            count, matches = count + len(plans), matches + scenarios.matches(costs)
            worst = max(worst, np.abs(costs - scenarios.lengths).max())
        seconds = time.perf_counter() - began
        print(f"{pattern}: {matches:,} of {count:,} match, worst error {worst:.1e}, {seconds:.1f} s")
        complete &= 0 < matches == count
    raise SystemExit(not complete)
