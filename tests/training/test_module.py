import pytest
import pytorch_lightning as pl
import torch

from daastar import InputError, Planner
from daastar.data import open_split
from daastar.evaluation import evaluate
from daastar.training import BestWeights, PlannerModule, ProblemData

pytestmark = pytest.mark.filterwarnings("ignore:.*does not have many workers")


@pytest.mark.parametrize(("method", "measure", "sign"), [("daa-mix", "PSIM", 1), ("daa-dense", "Hist", -1)])
def test_a_plain_trainer_learns_to_follow_the_references(tmp_path, method, measure, sign):
    pl.seed_everything(0)
    data = ProblemData(generated=str(tmp_path / "maps.h5"), batch_size=16, max_validation=100)
    module = PlannerModule(method, widths=[8, 16, 16], learn_scale=False, lr=0.01)
    module.planner.save(tmp_path / "untrained.safetensors")
    settings = {"default_root_dir": tmp_path, "max_epochs": 1, "logger": False, "accelerator": "cpu"}
    trainer = pl.Trainer(**settings, callbacks=BestWeights())
    trainer.fit(module, data)
    files = [tmp_path / "untrained.safetensors", tmp_path / "model.safetensors"]
    before, after = evaluate(open_split(data.path, "val"), files, baselines=[]).rows
    assert sign * (after.mean[measure] - before.mean[measure]) > 5

    checkpoint = trainer.checkpoint_callback.best_model_path
    for planner in (PlannerModule.load_from_checkpoint(checkpoint).planner, Planner.load(checkpoint)):
        torch.testing.assert_close(planner.state_dict(), module.planner.state_dict(), check_device=False)
    with pytest.raises(InputError, match="an earlier run's"):
        pl.Trainer(**settings, callbacks=BestWeights()).fit(PlannerModule(), data)
