"""Planning with trained weights, and their export, beside the Neural A* authors' planner."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import inputs, neural_astar
from benchmarks.speed.inputs import PUBLISHED_WEIGHTS
from benchmarks.speed.neural_astar import NAME, if_present
from benchmarks.speed.timing import Row, command, program, race
from daastar import OnnxPlanner, Planner


def their_planner(batched: bool) -> dict:
    planner = neural_astar.planner(PUBLISHED_WEIGHTS, batched)
    return {NAME: lambda *problems: planner(*neural_astar.planes(*problems))}


def rows(scratch: Path) -> Iterator[Row]:
    export = if_present(
        {f"torch.onnx on {NAME}": program("export_neural_astar", PUBLISHED_WEIGHTS, scratch / "peer.onnx")}
    )
    for name, checkpoint in ("the published weights", PUBLISHED_WEIGHTS), ("`mpd`", "mpd"):
        ours = command("export", "--checkpoint", checkpoint, "--out", scratch / "planner.onnx")
        yield Row("export to ONNX", "command", name, *race(ours, export, rounds=1, warm_up=False))

    planners = {
        "`mpd`": Planner.load("mpd"),
        "`mpd` as ONNX": OnnxPlanner.load(scratch / "planner.onnx"),
        "the published weights": Planner.load(PUBLISHED_WEIGHTS),
    }
    for size, maps, batch in (
        ("32²", inputs.mpd_maps(40), 1),
        ("32², in batches of 64", inputs.mpd_maps(64), 64),
        ("256²", inputs.city(256)[None], 1),
    ):
        peers = their_planner(batched=batch > 1) if neural_astar.SOURCE else {}
        problems = maps, *inputs.far_apart(maps)
        queries = [
            tuple(part[first : first + batch] for part in problems) for first in range(0, len(maps), batch)
        ]
        for name, planner in planners.items():
            times = race(
                lambda *problems, p=planner: p.plan_batch(*problems, True), peers, queries, per=batch
            )
            yield Row(f"a path with {name}", "Python", size, *times)
