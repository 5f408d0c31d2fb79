"""A real scheduler and two worker processes on loopback."""

from shutil import rmtree

import pandas as pd
import pytest
from distributed import LocalCluster

import labelsim


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=str(tmp_path_factory.mktemp("workers")),
        silence_logs=50,
    ) as started:
        yield started


def test_workers_are_sent_the_input_files(scenario, cluster, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n" + "".join(f"{n},{int(n % 7 > 4)}\n" for n in range(60)))
    data = {
        "tasks.table": table,
        "tasks.target": "y",
        "tasks.positive": [1],
        "contest.min_trials": 0,
    }
    study = scenario(data | {"replicates": 60, "crowd.people.count": 10})
    local = labelsim.run(study).replicates
    # Most contests start after the first has finished, and by then only the copies exist.
    remote = labelsim.run(
        study,
        scheduler=cluster.scheduler_address,
        progress=lambda *_: table.unlink(missing_ok=True),
    )
    pd.testing.assert_frame_equal(remote.replicates, local, check_exact=True)


@pytest.mark.parametrize("naming", ["absolute", "relative"])
def test_workers_find_images_however_they_are_named(naming, scenario, cluster, tmp_path):
    home, rows = tmp_path / "home", ["Image;Class;Group;hard"]
    (home / "folder").mkdir(parents=True)
    for kind in ("sick", "well"):
        (home / "far" / kind).mkdir(parents=True)
        (home / "folder" / kind).symlink_to(home / "far" / kind)
    for number in range(40):
        kind = ("sick", "well")[number % 2]
        file = home / "far" / kind / f"{number // 2}.png"
        file.write_text(f"never decoded {number}")
        name = file if naming == "absolute" else f"folder/sick/../{kind}/{file.name}"
        rows.append(f"{name};{kind};p{number // 4};{number % 7},5")
    (home / "list.csv").write_text("\n".join(rows))
    data = {"tasks.images": home / "list.csv", "tasks.difficulty": "hard"}
    small = {"contest.min_trials": 0, "replicates": 60, "crowd.people.count": 10}
    study = scenario(data | small | {"tasks.positive": ["sick"]})
    local = labelsim.run(study, jobs=1).replicates
    remote = labelsim.run(
        study,
        scheduler=cluster.scheduler_address,
        progress=lambda *_: rmtree(home, ignore_errors=True),
    )
    pd.testing.assert_frame_equal(remote.replicates, local, check_exact=True)


def test_a_study_survives_the_loss_of_a_worker(scenario, cluster):
    study = scenario(
        {"crowd.people.count": 10, "replicates": 40, "sweep.gold.prevalence": [0.2, 0.5]}
    )
    victim = next(iter(cluster.workers.values())).process.process

    def kill_one(done, total):
        if done == 5:
            victim.kill()

    remote = labelsim.run(study, scheduler=cluster.scheduler_address, progress=kill_one)
    assert not victim.is_alive()
    pd.testing.assert_frame_equal(
        remote.replicates, labelsim.run(study).replicates, check_exact=True
    )


def test_a_lost_scheduler_leaves_a_run_that_continues(scenario, tmp_path):
    study, played = scenario({"crowd.people.count": 10, "replicates": 60, "labels.sizes": []}), []
    here = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, local_directory=str(tmp_path), **here
    ) as doomed:

        def close(done, total):
            if done == 4:
                doomed.close()

        with pytest.raises(ConnectionError, match="the same command continues"):
            labelsim.run(
                study, tmp_path / "out", scheduler=doomed.scheduler_address, progress=close
            )
    labelsim.run(study, tmp_path / "out", jobs=1, progress=lambda done, _: played.append(done))
    assert played[0] > 4 and played[-1] == 60
