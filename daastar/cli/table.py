"""`daastar table`."""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from daastar.cli import DONE, Parser
from daastar.cli.eval import add_table_options, report
from daastar.evaluation import Candidate, load_candidates
from daastar.memory import reuse_freed_memory
from daastar.training.jobs import complete
from daastar.training.run import silence_lightning
from daastar.training.study import Parts, Study


def main(argv: list[str]) -> int:
    parser = Parser(
        prog="daastar table",
        description="Train a table's unfinished runs, and score them all beside the paper's figures.",
        epilog="Other options, such as --trainer.max_epochs 5, go to every `daastar train`.",
        allow_abbrev=False,
    )
    parser.add_argument("table", help="a YAML file, or the name of one in configs/tables, such as mpd")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="for the runs (default: runs/tables/TABLE)"
    )
    parser.add_argument("--config", help="the training config, such as paper/mpd")
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--methods", nargs="+", help="only these of the table's rows")
    parser.add_argument(
        "--parts", choices=get_args(Parts), help="one model for all, each family, or each fold"
    )
    parser.add_argument("--jobs", type=int, default=1, help="runs at once; they share the cores")
    add_table_options(parser)
    options, overrides = parser.parse_known_args(argv)
    study = Study.load(options.table)
    if options.methods:
        if unknown := set(options.methods) - set(study.methods):
            parser.error(
                f"the table has no row {', '.join(sorted(unknown))}, only {', '.join(study.methods)}"
            )
        options.methods = {name: study.methods[name] for name in options.methods}
    chosen = {name: getattr(options, name) for name in ("config", "seeds", "methods", "parts")}
    study = replace(study, **{name: value for name, value in chosen.items() if value})
    if options.jobs < 1 or not (study.seeds and study.methods):
        parser.error("a table needs a seed, a method, and --jobs of at least 1")
    reuse_freed_memory()
    silence_lightning()

    given = load_candidates(options.checkpoint, list(study.methods), options.quality)
    beside = [*map(Candidate, options.baselines), *given]
    jobs = study.jobs(options.data, options.out or Path("runs/tables", Path(options.table).stem), overrides)
    number = 0
    for number, job in enumerate(complete(jobs, options.jobs), start=1):
        print(f"{number} of {len(jobs)} finished: {job.folder}", flush=True)
    if number:  # Under DDP the first process reports for all.
        report(study.table(jobs, options.data, options.split, beside, options.quality), options)
    return DONE
