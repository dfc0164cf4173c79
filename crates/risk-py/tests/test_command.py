"""Python and the command do the same jobs, and open each other's models."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import riskfit
from numpy.testing import assert_allclose
from sklearn.base import clone

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("source", [str, pd.read_csv])
def test_a_sweep_is_that_of_the_command(risk, source, tmp_path):
    file = "data/penguins.csv"
    # Python's sweep always has a report, and so intervals.
    flags = ["--l1-ratio", 1, "--ignore", "year", "--report", tmp_path / "report.html"]
    theirs = risk("sweep", file, "--target", "species", *flags)
    outcome = riskfit.sweep(source(file), "species", l1_ratio=1, ignore=["year"])
    assert (outcome.alpha, outcome.test_error) == (theirs["best_lambda"], theirs["test_error"])
    assert outcome.figures["model"] == theirs["model"]
    assert "Test log-loss" in repr(outcome) and "What drives it" in outcome._repr_html_()


def test_a_name_stays_text_in_a_notebook(shop):
    page = riskfit.sweep(shop.rename(columns={"price": '"><img src=x>'}), "sales")._repr_html_()
    assert re.findall("<[a-z]+", page) == ["<iframe"] and "&lt;img" not in page


def test_an_unknown_flag_is_a_type_error(shop):
    with pytest.raises(TypeError, match="'smoth'. Did you mean 'smooth'"):
        riskfit.sweep(shop, "sales", smoth="auto")
    with pytest.raises(TypeError, match="target must name a column"):
        riskfit.sweep(shop, shop["sales"])


def test_models_open_on_the_other_side(risk):
    claims = pd.read_csv("data/claims.csv")
    x = claims[["age", "region", "years"]]
    model = riskfit.Regressor(loss="poisson", exposure="years", smooth=["age"])
    model.fit(x, claims["claims"]).save("python.json")
    flags = "--features age,region --loss poisson --exposure years --smooth age --lambda 0.001"
    risk("fit", "data/claims.csv", "--target", "claims", *flags.split(), "--model", "command.json")
    assert_allclose(riskfit.load("command.json").predict(claims), model.predict(x))
    scores = [risk("eval", name, "data/claims.csv") for name in ("python.json", "command.json")]
    assert scores[0] == scores[1]


def test_a_loaded_model_knows_the_place_of_an_offset(folder, xy):
    x, y = xy
    model = riskfit.Regressor(offset=1).fit(x, y)
    model.save("array.json")
    for rows in (x, pd.DataFrame(x)):
        assert_allclose(riskfit.load("array.json").predict(rows), model.predict(x))
    model.set_params(offset="b").fit(pd.DataFrame(x, columns=[*"abcdef"]), y).save("frame.json")
    with pytest.raises(ValueError, match="must be a frame"), pytest.warns(UserWarning):
        riskfit.load("frame.json").predict(x)


def test_a_clone_of_a_loaded_model_fits_the_same(folder):
    claims = pd.read_csv("data/claims.csv").rename(columns={"years": "exposure"})
    x, y = claims[["age", "region", "fuel", "exposure"]], claims["claims"]
    terms = {"smooth": ["age"], "interact": [("region", "fuel")]}
    model = riskfit.Regressor(loss="poisson", exposure="exposure", **terms).fit(x, y)
    model.save("model.json")
    assert_allclose(clone(riskfit.load("model.json")).fit(x, y).coef_, model.coef_)


def test_the_classes_of_a_sweep_keep_their_type(shop):
    shop["grade"] = np.where(shop["sales"] > 6, "10", "2")
    assert list(riskfit.sweep(shop[["price", "grade"]], "grade").model.classes_) == ["10", "2"]


def test_a_model_of_the_first_release_opens(folder):
    files = list((ROOT / "tests/fixtures/version-1").glob("*.json"))
    assert files and all(riskfit.load(file).coef_.size for file in files)
    with pytest.raises(ValueError, match="not a risk model"):
        riskfit.load("data/claims.csv")
    with pytest.raises(FileNotFoundError, match="absent.json"):
        riskfit.load("absent.json")


def test_the_step_limit_is_two_over_the_largest_eigenvalue(xy):
    limit = 2 / np.linalg.eigvalsh(np.corrcoef(xy[0].T))[-1]
    verdicts = [riskfit.check(*xy, step_size=share * limit) for share in (0.99, 1.01)]
    assert [check.verdict for check in verdicts] == ["converges", "diverges"]
    assert verdicts[0].max_step == pytest.approx(limit)


def test_the_guide_prints_what_it_shows(folder, capsys):
    guide = (ROOT / "docs/getting-started.md").read_text()
    (block,) = re.findall("```python\n(.*?)```", guide, re.DOTALL)
    exec(block, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^print.*  # (.*)", block)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/decisions.md", "crates/risk-py/README.md"]
)
def test_the_examples_run(folder, page):
    blocks = re.findall("```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("".join(blocks), {})


def test_auto_finds_the_link_and_the_curve():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, size=(600, 2))
    y = np.exp(X[:, 0] + np.sin(2 * X[:, 1]) + 0.05 * random.normal(size=600))
    model = riskfit.RegressorCV(auto=True, loss="auto").fit(X, y)
    assert model.loss_ == "poisson" and model.score(X, y) > 0.98
    assert riskfit.RegressorCV(loss="auto").fit(X, (y > 1).astype(float)).predict(X).shape == (600,)
    with pytest.raises(ValueError, match="loss must be one of"):
        riskfit.Regressor(loss="auto").fit(X, y)


def test_none_is_no_value_for_a_switch():
    with pytest.raises(TypeError, match="fit_intercept cannot be None"):
        riskfit.Regressor(fit_intercept=None).fit(np.eye(3), [1.0, 2.0, 4.0])


def test_bands_and_directions_go_by_position_and_come_back_from_a_file(folder):
    random = np.random.default_rng(0)
    X = random.integers(0, 50, size=(800, 2)).astype(float)
    y = 2.0 * (X[:, 0] >= 20) + np.sin(X[:, 1] / 5) + 0.2 * random.normal(size=800)
    model = riskfit.RegressorCV(bands=[0], smooth=[1], monotone={1: "down"}).fit(X, y)
    grid = np.arange(-10.0, 60.0)
    steps = np.diff(model.predict(np.column_stack([grid, 0 * grid])))
    assert grid[1:][steps != 0].tolist() == [20]
    assert np.diff(model.predict(np.column_stack([0 * grid, grid]))).max() <= 1e-12
    model.save("m.json")
    again = riskfit.load("m.json")
    assert (again.bands, again.smooth, again.monotone) == (["x0"], ["x1"], {"x1": "down"})
