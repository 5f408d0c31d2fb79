from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import log_loss

from labelsim import progress
from labelsim.analysis.cnn.cells import Cell
from labelsim.analysis.cnn.finetuning import Finetuned
from labelsim.analysis.cnn.fits import Setting, TrainingSet
from labelsim.analysis.cnn.folds import stratified_folds
from labelsim.analysis.cnn.heads import Frozen, standardising
from labelsim.analysis.cnn.shared_cache import remembered
from labelsim.analysis.cnn.tuning import CrossValidation, cross_entropy, grid
from labelsim.engine import networks
from labelsim.engine.contests import build_tasks
from labelsim.scenarios.draws import Draws
from labelsim.scenarios.model import Model

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.gamma(2, size=(90, 21)).astype(np.float32)
FEATURES[:, 3] = 0
LABELS = expit(FEATURES[:, 0] - FEATURES[:, 1] + RANDOM.standard_normal(90))
TRAINING, TEST = TrainingSet(np.arange(70), LABELS[:70], 5), np.arange(70, 90)


class Spy:
    """Stands in for a trainer, and notes every fit that it is asked for."""

    together, key = False, "spy"

    def __init__(self, fits_before_interruption=None):
        self.fits, self.limit = [], fits_before_interruption

    def held_out(self, training, test, settings, epochs):
        if len(self.fits) == self.limit:
            raise KeyboardInterrupt
        self.fits.append(
            (training.rows.tolist(), training.labels.tolist(), test.tolist(), settings)
        )
        return np.full((len(settings), len(epochs), len(test)), 50 * settings[0].learning_rate)


def test_the_default_grid_is_the_paper_s():
    settings, epochs = grid(Model())
    assert len(settings) * len(epochs) == 225


def test_soft_cross_entropy_matches_scikit_learn():
    log_odds = np.linspace(-3, 3, 90)
    weights = np.r_[LABELS, 1 - LABELS]
    expected = log_loss([1] * 90 + [0] * 90, np.tile(expit(log_odds), 2), sample_weight=weights)
    assert cross_entropy(log_odds, LABELS) == pytest.approx(expected)


@pytest.mark.parametrize("setting", [Setting(16, 1e-3, 1e-2), Setting(32, 2e-2, 0.0)])
def test_a_head_learns_as_it_would_in_torch(setting):
    centre, scale = standardising(FEATURES[TRAINING.rows])
    inputs, labels = torch.tensor((FEATURES - centre) / scale), torch.tensor(LABELS).float()
    head = torch.nn.Linear(21, 1)
    for parameter in head.parameters():
        torch.nn.init.zeros_(parameter)
    adam = torch.optim.Adam(head.parameters(), setting.learning_rate, weight_decay=setting.l2)
    for order in TRAINING.orders(7):
        for batch in torch.tensor(order).split(setting.batch_size):
            adam.zero_grad()
            log_odds = head(inputs[batch])[:, 0] + TRAINING.base_log_odds
            torch.nn.BCEWithLogitsLoss()(log_odds, labels[batch]).backward()
            adam.step()
    expected = head(inputs[TEST])[:, 0].detach().numpy() + TRAINING.base_log_odds
    ours = Frozen(FEATURES, Model()).held_out(TRAINING, TEST, [setting], [7])[0, 0]
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("training", ["frozen", "finetune"])
def test_fits_trained_together_match_the_same_fits_alone(training, tiny):
    if training == "frozen":
        trainer, (settings, epochs) = Frozen(FEATURES, Model()), grid(Model())
    else:
        cells = [Cell(int(label > 0.5), label) for label in LABELS.tolist()]
        trainer = Finetuned(cells, Model(**tiny))
        settings, epochs = [Setting(23, 1e-3, 1e-3), Setting(32, 1e-2, 0.0)], [1, 3]
    together = trainer.held_out(TRAINING, TEST, settings, epochs)
    assert len(np.unique(together.reshape(-1, len(TEST)), axis=0)) == len(settings) * len(epochs)
    for row, column in np.ndindex(together.shape[:2]):
        alone = trainer.held_out(TRAINING, TEST, [settings[row]], [epochs[column]])
        np.testing.assert_array_equal(alone[0, 0], together[row, column])


def test_finetuning_changes_a_copy_of_the_backbone_and_no_global_state(tiny):
    from labelsim.analysis.cnn.features import backbone_of

    model, state = Model(**tiny), torch.get_rng_state()
    before = next(backbone_of(model).parameters()).clone()
    cells = [Cell(int(label > 0.5), label) for label in LABELS.tolist()]
    network = Finetuned(cells, model).network(TRAINING, Setting(16, 1e-3, 0.0), 1)
    assert not torch.equal(next(network.backbone.parameters()), before)
    assert torch.equal(next(backbone_of(model).parameters()), before)
    assert torch.equal(torch.get_rng_state(), state)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 5), st.integers(0, 99))
def test_folds_are_stratified_and_keep_groups_whole(positives, negatives, folds, seed):
    groups = np.r_[np.arange(positives), positives + np.arange(4 * negatives) // 4]
    positive = groups < positives
    fold = stratified_folds(0.1 + 0.8 * positive, groups, folds, np.random.default_rng(seed))
    assert len(set(zip(groups, fold, strict=True))) == positives + negatives
    assert np.ptp(np.bincount(fold[positive], minlength=folds)) <= 1
    assert np.ptp(np.bincount(fold[~positive], minlength=folds)) <= 4
    assert len(set(fold)) == min(folds, positives + negatives)


def spied(arm, tasks, monkeypatch):
    spy, rows = Spy(), np.arange(tasks.production)
    monkeypatch.setattr(networks, "task_trainer", lambda *_: spy)
    labels = {"mean": np.random.default_rng(1).random(tasks.production)}
    return spy, networks.train_models(arm, tasks, labels, rows, Draws(1))


@pytest.mark.parametrize("real", [False, True])
def test_no_rotation_or_group_of_a_test_image_is_trained_on(real, scenario, photos, monkeypatch):
    listed = {"images": str(photos / "list.csv"), "rotations": 4, "difficulty": "hardness"}
    arm = scenario(tasks=listed, gold={}) if real else scenario()
    tasks = build_tasks(arm, Draws(1))
    group = tasks.source // 4 if real else tasks.source
    fits = spied(arm, tasks, monkeypatch)[0].fits
    assert tasks.rotation.max() == 3
    assert len(fits) == 3 * 2 + 3
    for train, _, test, _ in fits:
        assert set(group[train]).isdisjoint(group[test])
        assert sorted(train + test) == list(range(tasks.production))


def test_tuning_never_sees_the_truth(scenario, monkeypatch, tmp_path):
    arm = scenario()
    tasks = build_tasks(arm, Draws(1))
    first, records = spied(arm, tasks, monkeypatch)
    monkeypatch.setenv("LABELSIM_CACHE", str(tmp_path / "another"))
    shuffled = replace(tasks, truth=np.random.default_rng(0).permutation(tasks.truth))
    second, others = spied(arm, shuffled, monkeypatch)
    assert first.fits == second.fits != []
    tuning = [[row for row in rows if row.curve == "tuning"] for rows in (records, others)]
    assert tuning[0] == tuning[1] != []


@pytest.mark.parametrize(("label", "rate"), [(0.5, 1e-3), (0.62, 1e-2)])
def test_tuning_chooses_the_least_loss_against_the_labels(label, rate, tiny):
    validation = CrossValidation(Spy(), np.full(30, label), np.arange(30), Model(**tiny), Draws(1))
    assert validation.choose().setting.learning_rate == rate


def test_training_continues_from_finished_fits_and_shows_progress(tiny, monkeypatch, capsys):
    validation = CrossValidation(Spy(4), LABELS, np.arange(90), Model(**tiny), Draws(1))
    with pytest.raises(KeyboardInterrupt):
        validation.losses()
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    resumed = replace(validation, trainer=Spy())
    resumed.losses(progress.progress_lines("Fits"))
    assert len(resumed.trainer.fits) == 2
    assert capsys.readouterr().err.endswith("Fits: 6 of 6 done\n")
    relabelled = replace(validation, trainer=Spy(), labels=LABELS / 2)
    relabelled.losses()
    assert len(relabelled.trainer.fits) == 6


def test_two_fillers_of_the_cache_share_the_work_and_damage_is_redone(cache):
    both_busy, computed = Barrier(2, timeout=20), []

    def compute():
        both_busy.wait()
        computed.append(1)
        return np.ones(3)

    jobs = [("a", compute), ("b", compute)]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: remembered("fits", jobs), range(2)))
    assert np.array(results).sum() == 12
    assert len(computed) == 2
    for damaged in cache.rglob("output.pkl"):
        damaged.write_bytes(damaged.read_bytes()[:-5])
    assert remembered("fits", [("a", lambda: np.zeros(1))])[0].tolist() == [0]
