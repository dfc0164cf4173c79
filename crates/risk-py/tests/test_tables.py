"""Rating tables, read as the manual says and with no help from the model."""

from itertools import groupby, product

import numpy as np
import pandas as pd
import pytest
from awkward import SEEDS, case, old_case
from numpy.testing import assert_allclose
from riskfit import Classifier, Regressor

YEAR = 365.2425


def cell_of(row, column):
    if column in row:
        return row[column]
    date, part = column.rsplit(".", 1)
    spelling = {"hour": "%H", "weekday": "%a", "month": "%b"}[part]
    return None if pd.isna(row[date]) else row[date].strftime(spelling)


def days(time, zone):
    time = pd.Timestamp(time)
    return (time if time.tz else time.tz_localize(zone or "UTC", True)).timestamp() / 86400


def shares(cell, rule, values):
    """The share of each of `values` that `cell` takes, or None if it meets none."""
    if rule == "level":
        name = str(int(cell) if isinstance(cell, float) else cell).strip()
        found = [own for own in values if own == name]
        found = found or [own for own in values if own.lower() == name.lower()]
        return {found[0]: 1} if found else None
    if rule == "from":
        return {[own for own in values if own is None or own <= cell][-1]: 1}
    points = values
    if rule == "day of year":
        cell = days(cell, None) % YEAR
    elif isinstance(cell, pd.Timestamp):
        points, cell = [days(own, cell.tz) for own in values], days(cell, None)
    below = np.clip(np.searchsorted(points, cell) - 1, 0, len(points) - 2)
    share = (cell - points[below]) / (points[below + 1] - points[below])
    share = np.clip(share, 0, 1) if rule == "point" else share
    return {values[below]: 1 - share, values[below + 1]: share}


def look_up(table, row, codes, figure):
    spare = {own["rule"]: own[figure] for own in table if own["rule"] in ("missing", "other")}
    stand_ins = {own["column"]: own["value"] for own in table if own["rule"] == "missing as"}
    listed = [own for own in table if own["rule"] not in (*spare, "missing as")]
    ends = [end for end in ("", "_2", "_3") if listed[0].get(f"rule{end}")]
    axes = []
    for end in ends:
        column = listed[0][f"column{end}"]
        cell = cell_of(row, column)
        if pd.isna(cell) or cell in ("", "n/a") or cell == codes.get(column):
            if column not in stand_ins:
                return spare.get("missing", spare.get("other"))
            cell = stand_ins[column]
        values = list(dict.fromkeys(own[f"value{end}"] for own in listed))
        axes.append(shares(cell, listed[0][f"rule{end}"], values))
    if None in axes:
        return spare["other"]
    grid = {tuple(own[f"value{end}"] for end in ends): own[figure] for own in listed}
    corners = product(*(axis.items() for axis in axes))
    return sum(
        np.prod([share for _, share in corner]) * grid[tuple(value for value, _ in corner)]
        for corner in corners
    )


def totals(records, rows, figure="effect"):
    """Each row's sum for each output."""
    codes = {
        own["column"]: float(own["value"])
        for own in records
        if own["rule"] == "missing" and own["value"]
    }
    sums = {}
    for output in dict.fromkeys(own.get("output") for own in records):
        sums[output] = np.zeros(len(rows))
        own = [record for record in records if record.get("output") == output]
        for _, (first, *rest) in groupby(own, lambda record: record["table"]):
            if first["rule"] == "base":
                sums[output] += first[figure]
            elif first["rule"] in ("offset", "exposure"):
                added = rows[first["column"]].to_numpy()
                sums[output] += added if first["rule"] == "offset" else np.log(added)
            else:
                each = rows.to_dict("records")
                sums[output] += [look_up([first, *rest], row, codes, figure) for row in each]
    return sums


@pytest.mark.parametrize("seed", SEEDS[:16])
def test_the_tables_alone_give_the_scores(seed):
    model, rows = case(seed)
    for output, found in totals(model.to_tables(), rows[:40]).items():
        assert_allclose(found, model.explain(rows[:40], of=output)["score"], 1e-7, 1e-7)


def test_a_scorecard_has_its_points_at_its_odds():
    # Of the 51 rows of one kind, 1 is bad. Of the 101 of the other, 1 is.
    x = pd.DataFrame({"kind": ["p"] * 51 + ["q"] * 101})
    model = Classifier(alpha=0).fit(x, x.index.isin([0, 51]))
    card = model.to_tables((600, 50, 20))
    assert_allclose(totals(card, x[50:52], "points")[None], [600, 620], atol=1e-5)
    with pytest.raises(ValueError, match="logistic"):
        Regressor().fit(x, x.index).to_tables((600, 50, 20))


def test_a_spline_of_an_older_file_is_refused():
    with pytest.raises(ValueError, match="no table holds exactly"):
        old_case("curves")[0].to_tables()
