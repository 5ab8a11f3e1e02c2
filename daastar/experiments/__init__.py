"""What the training of planners and of agents share: configs, run folders, jobs and studies. No torch."""

from daastar.experiments.config import parse_overrides, read_config
from daastar.experiments.folder import CONFIG, SUMMARY, WEIGHTS, RunData, RunFolder
from daastar.experiments.jobs import Job, run_jobs
from daastar.experiments.study import BaseStudy

__all__ = [
    "CONFIG",
    "SUMMARY",
    "WEIGHTS",
    "BaseStudy",
    "Job",
    "RunData",
    "RunFolder",
    "parse_overrides",
    "read_config",
    "run_jobs",
]
