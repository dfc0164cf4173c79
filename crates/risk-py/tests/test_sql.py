"""Exported queries, on real databases. Spark has its own tests."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from awkward import OLD_MODELS, SEEDS, case, check_sql, old_case
from riskfit import Classifier, Regressor


def on_duckdb(query, rows):
    return duckdb.connect().register("new_rows", rows).sql(query).df()


def on_sqlite(query, rows, encoding="UTF-8"):
    database = sqlite3.connect(":memory:")
    database.execute(f"PRAGMA encoding = '{encoding}'")
    rows.to_sql("new_rows", database, index=False)
    return pd.read_sql(query, database)


@pytest.fixture(scope="module")
def on_postgres():
    """On a server of the tests' own, which listens only on a socket in its folder."""
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not any(found) and not os.environ.get("RISK_TEST_FULL"):
        pytest.skip("PostgreSQL is not installed")
    programs = Path(next(filter(None, found))).resolve().parent
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h '' -k {folder} -c fsync=off", "start")
        try:
            yield lambda query, rows: _query_postgres(folder, query, rows)
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


def _query_postgres(folder, query, rows):
    def declared(name):
        kind = rows[name].dtype
        time = "timestamptz" if getattr(kind, "tz", None) else "timestamp"
        types = {
            "f": f"float{getattr(kind, 'itemsize', 8)}",
            "i": "bigint",
            "b": "boolean",
            "M": time,
        }
        return '"' + name.replace('"', '""') + '" ' + types.get(kind.kind, "text")

    with psycopg.connect(host=folder, user="test", dbname="postgres") as database:
        database.execute("SET timezone = 'Asia/Tokyo'")
        database.execute(f"CREATE TEMP TABLE new_rows ({', '.join(map(declared, rows))})")
        with database.cursor().copy("COPY new_rows FROM STDIN") as copy:
            for row in rows.astype(object).where(rows.notna(), None).itertuples(index=False):
                copy.write_row(row)
        answer = database.execute(query)
        return pd.DataFrame(answer.fetchall(), columns=[own.name for own in answer.description])


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request):
    runners = {"duckdb": on_duckdb, "sqlite": on_sqlite}
    return request.param, runners.get(request.param) or request.getfixturevalue("on_postgres")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_query_predicts_as_the_model_does(engine, seed):
    model, rows = case(seed)
    if engine[0] == "sqlite" and str(rows["when"].dt.tz) == "America/New_York":
        with pytest.raises(ValueError, match="America/New_York, and SQLite knows no time zones"):
            model.to_sql("sqlite")
    else:
        check_sql(model, rows, *engine)


@pytest.mark.parametrize("name", OLD_MODELS)
def test_so_does_that_of_an_older_model_file(engine, name):
    check_sql(*old_case(name), *engine)


def test_thousands_of_levels_and_columns_stay_within_the_engines_limits(engine):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(5000, 1100)), dtype=np.float32).add_prefix("x")
    x["shop"] = [f"s{row % 2500}" for row in range(5000)]
    check_sql(Regressor(alpha=1).fit(x, 50 + x["x0"]), x[::50], *engine)


def test_duckdb_keeps_the_order_of_many_rows():
    model, rows = case(8)
    rows = pd.concat([rows] * 1000, ignore_index=True).assign(id=range(1000 * len(rows)))
    database = duckdb.connect().register("rows", rows).execute("CREATE TABLE input AS FROM rows")
    assert database.sql(model.to_sql(keep="id")).df()["id"].is_monotonic_increasing


def test_a_score_far_out_gives_a_probability_and_no_error(engine):
    x = pd.DataFrame({"x": np.linspace(-1, 1, 60)})
    for y in (x["x"] > 0, np.digitize(x["x"], [-0.3, 0.3])):
        model = Classifier().fit(x, y)
        found = engine[1](model.to_sql(engine[0], "new_rows"), 1e6 * x[::59])
        np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(1e6 * x[::59]), 0, 1e-300)


def test_sqlite_takes_a_table_of_text_as_its_import_leaves_one():
    model, rows = case(8)
    query = model.to_sql("sqlite", "new_rows")
    text = rows.astype(str).where(rows.notna(), "")
    for encoding in ("UTF-8", "UTF-16"):
        found = on_sqlite(query, text, encoding)
        np.testing.assert_allclose(found["prediction"], model.predict(rows), 1e-10, 1e-12)
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        on_sqlite(query, rows.drop(columns="flag"))


def test_a_file_that_the_database_loaded_itself_is_read_as_predict_reads_it(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=99), "owner": ["yes", "no", "no"] * 33})
    rows.loc[::7, "x"] = np.nan
    model = Regressor().fit(rows, rows["x"].fillna(3) + 5 * (rows["owner"] == "yes"))
    rows.to_csv(tmp_path / "rows.csv", index=False, na_rep="NA")
    loaded = duckdb.read_csv(tmp_path / "rows.csv")
    assert list(map(str, loaded.types)) == ["VARCHAR", "BOOLEAN"]
    found = loaded.query("input", model.to_sql()).df()
    np.testing.assert_allclose(found["prediction"], model.predict(rows), 1e-10)
    with pytest.raises(pd.errors.DatabaseError, match="column x holds no plain number: 1,5"):
        on_sqlite(model.to_sql("sqlite", "new_rows"), rows.assign(x="1,5"))


def test_what_no_query_can_do_is_refused_by_name():
    x = pd.DataFrame({"note": ["red fox", "red hen", "old fox"] * 9, "${x}": range(27)})
    with pytest.raises(ValueError, match='"note" is read as words'):
        Regressor(words=["note"]).fit(x, range(27)).to_sql()
    model = Regressor().fit(x, range(27))
    with pytest.raises(ValueError, match=r"no way to write \"\$\{x\}\""):
        model.to_sql("spark")
    with pytest.raises(ValueError, match="two columns"):
        model.to_sql(keep="prediction")
