from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABELSIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and sample exports, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder


@pytest.fixture(scope="session")
def scenario(tmp_path_factory):
    """Build a scenario from dotted keys on top of the defaults, with the quick methods only."""
    import labelsim

    empty = tmp_path_factory.mktemp("scenario") / "empty.toml"
    empty.touch()
    quick = {"replicates": 3, "labels.methods": ["mean", "worker-crowd-llo"]}
    return lambda overrides=None: labelsim.load_scenario(empty, quick | (overrides or {}))
