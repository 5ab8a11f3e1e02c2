"""Time one query on a known binary map: the shipped learned planner, its ONNX export, and exact search.

python benchmarks/learned_planning.py
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import daastar
from daastar.maps.movingai import read_map
from daastar.planner.export import export_onnx

QUERIES = 20


def queries(grid: np.ndarray) -> np.ndarray:
    regions = cv2.connectedComponents(grid.astype(np.uint8), connectivity=4)[1]
    cells = np.argwhere(regions == np.bincount(regions[grid]).argmax())
    return np.random.default_rng(0).choice(cells, (QUERIES, 2))


def median_milliseconds(plan, grid: np.ndarray) -> float:
    times = []
    for start, goal in queries(grid):
        began = time.perf_counter()
        plan(grid, start, goal)
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


if __name__ == "__main__":
    city = read_map(Path(os.environ["DAASTAR_SHARED"], "data/street/Shanghai_0_512.map"))
    planner = daastar.Planner.load("mpd")
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(planner, f"{folder}/mpd.onnx")
        exported = daastar.OnnxPlanner.load(f"{folder}/mpd.onnx")
    planners = {"find_path": daastar.find_path, "Planner": planner.plan, "OnnxPlanner": exported.plan}
    for step in (16, 4, 1):
        grid = city[::step, ::step].copy()
        times = (f"{name} {median_milliseconds(plan, grid):.3g} ms" for name, plan in planners.items())
        print(f"{len(grid)} x {len(grid)}:", ", ".join(times))
