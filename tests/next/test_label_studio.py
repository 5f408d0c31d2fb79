"""The example, against a real server. `make label-studio` installs one and names it here."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/label_studio_rounds.py"
HOST, SECONDS_TO_START = "127.0.0.1", 300
NO_CALLS_HOME = {
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
}


@pytest.fixture
def server(tmp_path):
    """Yields the variables by which a client finds it."""
    if (program := os.environ.get("LABEL_STUDIO_PROGRAM")) is None:
        pytest.skip("run by `make label-studio`")
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    token, output = secrets.token_hex(20), tmp_path / "server.log"
    command = [program, "start", "--no-browser", "--internal-host", HOST, "--port", str(port)]
    command += ["--username", "lead@example.org", "--password", secrets.token_hex(12)]
    command += ["--user-token", token, "--enable-legacy-api-token"]
    data = {"LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path / "data"), "PYTHONUNBUFFERED": "1"}
    with output.open("w") as log:
        process = subprocess.Popen(
            command,
            env=os.environ | NO_CALLS_HOME | data,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + SECONDS_TO_START
        # By its own word, since it moves to another port if this one has been taken since.
        while f"server at http://{HOST}:{port}" not in output.read_text():
            assert process.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(1)
        time.sleep(1)
        yield {"LABEL_STUDIO_URL": f"http://{HOST}:{port}", "LABEL_STUDIO_API_KEY": token}
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def test_the_example_runs_a_plan_to_its_audit(server, tmp_path):
    environment = os.environ | server | {"NO_PROXY": HOST, "no_proxy": HOST}
    subprocess.run([sys.executable, EXAMPLE, tmp_path], env=environment, check=True)
    posted = json.loads((tmp_path / "export.json").read_text())
    assert {name for task in posted for name in task["data"]} == {"task", "text"}

    labels = pd.read_csv(tmp_path / "labels.csv").query("source != 'gold'")
    last = pd.read_csv(tmp_path / "step/tasks.csv")
    assert len(last) == 150 and last["action"].eq("settled").all()
    assert last["label"].tolist() == labels["label"].tolist()
    assert last["votes"].max() >= 3 and last["votes"].mean() < 4.5
    assert last["source"].eq("review").any()
    assert labels["label"].eq(labels["truth"] == "blast").mean() > 0.85
    prevalence = pd.read_csv(tmp_path / "audit.csv", index_col=0).loc["prevalence"]
    assert prevalence["estimate"] == pytest.approx(0.15, abs=0.08)
