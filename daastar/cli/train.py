"""`daastar train`."""

from daastar.cli import DONE
from daastar.experiments import WEIGHTS
from daastar.memory import reuse_freed_memory
from daastar.training.run import finished_run, silence_lightning


def main(argv: list[str]) -> int:
    reuse_freed_memory()
    silence_lightning()
    run = finished_run(argv)
    if run.trainer.is_global_zero:
        folder, summary = run.folder.path, run.folder.summary()
        best = ", ".join(f"{name} {value:.5g}" for name, value in summary["best"].items())
        print(f"The run in {folder} is finished, after {summary['steps']} steps.")
        print(f"Its weights are {folder / WEIGHTS}" + (f" (validation: {best})" if best else ""))
    return DONE
