import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]

# Set by `cargo xtask test --full`, which installs the wheel and Spark.
IS_FULL = bool(os.environ.get("RISK_TEST_FULL"))
collect_ignore = [] if IS_FULL else ["spark"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder: empty but for the shipped data."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def risk(folder):
    """Runs the package's command, and returns its JSON."""
    script = (
        [Path(sys.executable).with_name("risk")] if IS_FULL else [sys.executable, "-m", "riskfit"]
    )

    def run(*arguments):
        command = [*script, *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture
def xy():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 6)) * [1, 2, 0.5, 3, 1, 1] + [0, 5, 0, -1, 0, 0]
    return x, x @ [0.5, -0.2, 1, 0, 0, 0.1] + random.normal(size=300)


@pytest.fixture
def shop():
    """Numbers, text, categories, truth values and dates, with holes."""
    random, rows = np.random.default_rng(1), 400
    frame = pd.DataFrame(
        {
            "price": random.normal(50, 9, rows),
            "count": random.integers(0, 9, rows),
            "town": random.choice(["Åre", "Bath", "Cork", None], rows),
            "size": pd.Categorical(random.choice(["S", "M", "L"], rows), ["S", "M", "L", "XL"]),
            "is_new": random.random(rows) < 0.3,
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    frame["sales"] = frame["price"] / 9 + (frame["town"] == "Bath") + random.normal(size=rows)
    frame.loc[::11, "price"] = np.nan
    return frame
