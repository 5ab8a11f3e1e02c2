"""Users' own arrays, networks, losses, baselines and metrics."""

import pickle

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from torch import nn

import daastar
from daastar import InputError, OnnxPlanner, Planner
from daastar.cli import main
from daastar.data import from_arrays, open_split, save_splits
from daastar.training import PlannerModule, ProblemData

pytestmark = pytest.mark.filterwarnings("ignore:.*(many workers|LeafSpec|Total length)")

RANGES, ENDS = np.array([1e-3, 1, 90, 3e3, 1e6]), ((0, 0), (9, 11))


class Net(nn.Module):
    def __init__(self, outputs=1):
        super().__init__()
        self.layer = nn.Conv2d(5, outputs, 1)

    def forward(self, image, start, goal):
        self.seen = image.view(len(image), -1).view_as(image), start
        return self.layer(image)


def fit(module, data, **settings):
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    trainer = pl.Trainer(accelerator="cpu", **quiet, **settings)
    trainer.fit(module, data)
    return trainer


@pytest.fixture(scope="module")
def arrays():
    images = (np.random.default_rng(0).random((96, 10, 12, 5)) * RANGES + 7 * RANGES).astype(np.float32)
    return images, [daastar.find_path(np.exp(image[..., 2] / 30 - 21), *ENDS).cells for image in images]


@pytest.fixture(scope="module")
def splits(arrays):
    return [from_arrays(arrays[0][part], arrays[1][part]) for part in np.s_[:64, 64:80, 80:]]


@pytest.fixture(scope="module")
def trained(splits):
    pl.seed_everything(0)
    module = PlannerModule(encoder=Net(), lr=0.05)
    return module, fit(module, ProblemData(train=splits[0], val=splits[1], batch_size=16))


def test_an_own_network_learns_from_paths_and_stops_by_itself(trained, splits):
    module, trainer = trained
    assert module.planner.method.name == "daa-soft" and 100 < trainer.global_step < 2000
    assert not module.planner.search_settings().likeliest  # The references are optimal.
    mine, line = daastar.evaluate(splits[2], {"mine": module.planner, "line": lambda _, *ends: ends}).rows
    assert mine["PSIM"] > 85 and line["PSIM"] < 60


def test_a_stated_length_is_kept(splits):
    data = ProblemData(train=splits[0], val=splits[1], batch_size=64)
    for length in ({"max_epochs": 7}, {"max_steps": 7}):
        assert fit(PlannerModule(encoder=Net(), lr=1e-9, patience=1), data, **length).global_step == 7
    assert fit(PlannerModule(encoder=Net()), ProblemData(train=splits[0]), max_epochs=2).global_step == 2


def test_the_network_gets_standardised_channels_before_and_after_saving(trained, arrays, tmp_path):
    planner, images = trained[0].planner, arrays[0][:64]
    planner.save(tmp_path / "own.safetensors")
    loaded = Planner.load(tmp_path / "own.safetensors", encoder=Net())
    plans = loaded.plan_batch(images, [ENDS[0]] * 64, [ENDS[1]] * 64)
    image, start = loaded.encoder.network.seen
    assert (image.dtype, start.dtype, start.shape) == (torch.float32, torch.int64, (64, 2))
    assert image.mean(dim=(0, 2, 3)).abs().max() < 1e-4 and (image.std(dim=(0, 2, 3)) - 1).abs().max() < 1e-3
    assert np.array_equal(plans[0].cells, planner.plan(images[0].astype(float), *ENDS).cells)
    with pytest.raises(InputError, match=r"own\.safetensors: .*Net: pass one"):
        Planner.load(tmp_path / "own.safetensors")
    with pytest.raises(InputError, match="this encoder do not match"):
        Planner.load(tmp_path / "own.safetensors", encoder=Net(8))
    with pytest.raises(InputError, match="5-channel arrays and expects H x W x 5 numbers"):
        loaded.plan(images[0, ..., :3], *ENDS)


def test_no_data_becomes_the_mean(trained, arrays):
    planner, image = trained[0].planner, arrays[0][0].copy()
    image[3, 4] = planner.encoder.standardise.mean.flatten().numpy()
    expected, masked = planner.cost_map(image, *ENDS), np.ma.masked_array(image.copy())
    image[3, 4], masked[3, 4] = np.nan, np.ma.masked
    for given in (image, masked):
        np.testing.assert_allclose(planner.cost_map(given, *ENDS), expected)


def test_costs_by_move_export_and_plan_with_no_code(splits, arrays, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    module, image = PlannerModule(encoder=Net(8)), arrays[0][0][:7, :9]
    fit(module, ProblemData(train=splits[0], val=splits[1]), max_epochs=1)
    daastar.export_onnx(module.planner, "own.onnx")
    exported, by_move = OnnxPlanner("own.onnx"), module.planner.move_costs(image, (0, 0), (6, 8))
    assert by_move.shape == (8, 7, 9) and exported.search_settings() == module.planner.search_settings()
    np.testing.assert_allclose(exported.cost_map(image, (0, 0), (6, 8)), by_move.mean(axis=0), rtol=1e-4)
    np.save("map.npy", image)
    assert main(["plan", "map.npy", "--checkpoint=own.onnx", "--start", "0", "0", "--goal", "6", "8"]) == 0
    assert f"length {module.planner.plan(image, (0, 0), (6, 8)).cost:.3f}" in capsys.readouterr().out
    save_splits("own.h5", test=splits[2])
    assert main(["eval", "--data=own.h5", "--checkpoint=own.onnx"]) == 0


def test_a_store_holds_the_same_problems(splits, tmp_path):
    save_splits(tmp_path / "own.h5", train=splits[0])
    stored, given = (
        sets[0].take(np.arange(64)) for sets in (open_split(tmp_path / "own.h5", "train"), splits[0])
    )
    assert stored.layout == given.layout
    assert np.array_equal(stored.image, given.image) and np.array_equal(stored.reference, given.reference)


@pytest.mark.parametrize("method", ["daa-soft", "daa-dense"])
def test_an_own_loss_gets_the_batch_the_scores_and_the_costs(splits, method):
    def loss(step):
        assert (
            step.batch.image.shape == (64, 5, *step.scores.shape[1:])
            and step.scores.shape == step.on_path.shape
        )
        return (step.costs - 3).square().mean()

    module = PlannerModule(method, Net(), loss=loss, lr=0.3)
    fit(module, ProblemData(train=splits[0]), max_epochs=60)
    cost = module.planner.costs(*(getattr(splits[2][0].take([0]), x) for x in ("image", "start", "goal")))
    assert np.abs(cost - 3).max() < 0.5


@pytest.mark.parametrize("method", ["daa-soft", "daa-mix"])
def test_forward_passes_gradients_to_the_image(method):
    torch.manual_seed(0)
    planner, image = (
        Planner(method, Net(), channels=5, eight_bit=False),
        torch.randn(2, 5, 6, 7).requires_grad_(),
    )
    start, goal = torch.tensor([[0, 0], [5, 0]]), torch.tensor([[5, 6], [0, 3]])
    costs, search = planner(image, start, goal)
    plans = planner.plan_batch(image.detach().permute(0, 2, 3, 1).numpy(), start.numpy(), goal.numpy())
    assert costs.shape == (2, 6, 7) and search.solved.all()
    assert [path.nonzero().tolist() for path in search.path] == [
        sorted(plan.cells.tolist()) for plan in plans
    ]
    assert torch.autograd.grad(search.history[:, :2].sum(), image)[0].abs().max() > 0


def test_a_wrong_output_shape_is_named(splits):
    with pytest.raises(InputError, match=r"scores of shape \(64, 10, 12\).*not \(64, 3, 10, 12\)"):
        fit(PlannerModule(encoder=Net(3)), ProblemData(train=splits[0]), max_epochs=1)


def test_baselines_and_metrics_share_a_table():
    walls = np.ones((2, 5, 5), np.int16)
    walls[0, :4, 2] = 0
    test = from_arrays(walls, [[(0, 0), (4, 0), (4, 4), (0, 4)], [(0, 0), (0, 4)]])

    def exact(image, start, goal):
        assert image.dtype == np.int16 and image.shape == (5, 5) and isinstance(start[0], int)
        return daastar.find_path(image, start, goal)

    planners = {
        "exact": exact,
        "line": lambda _, *ends: ends,
        "none": lambda *_: None,
        "A*": "astar",
        "mpd": "mpd",
    }
    table = daastar.evaluate(test, planners, metrics={"=cells": lambda path, shown: len(path)})
    rows = {row["method"]: row for row in pickle.loads(pickle.dumps(table.rows))}
    assert [row["Unsolved"] for row in rows.values()] == [0, 50, 100, 0, 0]
    assert (rows["exact"]["=cells"], rows["line"]["=cells"]) == (8, 5) and np.isnan(rows["exact"]["Ep"])
    assert "| =cells |" in str(table)
    with pytest.raises(InputError, match=r"back gave a path from \(0, 4\) to \(0, 0\)"):
        daastar.evaluate(test, {"back": lambda _, start, goal: [goal, start]})
    with pytest.raises(InputError, match="PSIM is a column"):
        daastar.evaluate(test, planners, metrics={"PSIM": len})


def test_arrays_of_several_sizes_with_several_paths_and_walls():
    images = [np.zeros((8, 12, 2), np.uint16), np.ones((4, 4, 2), np.uint16)]
    paths = [[[(0, 0), (0, 5)], np.array([(3, 0), (2, 1), (-1, -1)])], [(0, 0), (1, 1)]]
    passable = [np.arange(24).reshape(4, 6) != 23, np.ones((2, 2))]
    wide, small = from_arrays(images, paths, passable, neighbors=4, stride=2)
    assert (len(wide), len(small), wide.layout.grid_shape) == (2, 1, (4, 6))
    batch = wide.take(np.arange(2))
    assert batch.goal.tolist() == [[0, 5], [2, 1]] and not batch.passable[:, 3, 5].any()
    assert (np.abs(np.diff(batch.reference[1, :3], axis=0)).sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("images", "paths", "cause"),
    [
        (np.ones((2, 4, 4)), [[(0, 0), (1, 1)]], "2 images and 1 entries"),
        (np.ones((1, 4, 4)), [[(0, 0), (1, 4)]], r"cell \(1, 4\), outside the 4 x 4 map"),
        (np.ones((1, 4, 4)), [[(0, 0), (1, 1.5)]], "whole numbers"),
        (np.ones((1, 4, 4)), [[]], "must be"),
        (np.eye(4)[None], [[(0, 0), (0, 2)]], "crosses a wall at row 0, col 1"),
        (np.eye(4)[None], [[(0, 0), (1, 1)]], "cuts a corner"),
        (np.ones((4, 4)), [[(0, 0)]] * 4, "single image in a list"),
        ([np.ones((4, 4, 2)), np.ones((4, 4, 3))], [[(0, 0)]] * 2, "same channels"),
    ],
)
def test_bad_arrays_are_named(images, paths, cause):
    with pytest.raises(InputError, match=cause):
        from_arrays(images, paths)


def test_a_pretrained_backbone_is_saved_whole(splits, tmp_path, monkeypatch):
    import timm

    asked, create = [], timm.create_model

    def marked(name, pretrained=False, **options):
        model = create(name, pretrained=False, **options)
        if pretrained:
            asked.append(name)
            nn.init.constant_(model.conv1.weight, 0.25)
        return model

    monkeypatch.setattr(timm, "create_model", marked)
    module = PlannerModule(encoder="unet", backbone="resnet18.a1_in1k", widths=[8, 8], pretrained=True)
    module.follow(ProblemData(train=splits[0]))
    module.planner.save(tmp_path / "resnet.safetensors")
    backbone = Planner.load(tmp_path / "resnet.safetensors").encoder.network.unet.encoder.model
    assert asked == ["resnet18.a1_in1k"] and (backbone.conv1.weight == 0.25).all()
