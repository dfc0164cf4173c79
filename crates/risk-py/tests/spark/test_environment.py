"""The manual's recipe for executors that lack the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyspark

ROOT = Path(__file__).parents[4]

JOB = """
import sys
from pyspark.sql import SparkSession
from riskfit.spark import RegressorCV

spark = SparkSession.builder.getOrCreate()
rows = spark.range(100).selectExpr("id", "3 * id + 1 AS label")
model = RegressorCV(featureCols=["id"], alphas=[0]).fit(rows)
assert abs(model.transform(rows).where("id = 50").first()["prediction"] - 151) < 1e-6
homes = spark.sparkContext.range(1).map(lambda _: __import__("riskfit").__file__)
print("executor:", homes.first())
"""


def test_an_environment_is_sent_to_the_executors(tmp_path):
    [recipe] = re.findall("```sh\n(.*?)```", (ROOT / "docs/spark.md").read_text(), re.DOTALL)
    [wheel] = (ROOT / "target/python/wheel").glob("*.whl")
    shutil.copy(wheel, tmp_path)
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "spark-defaults.conf").write_text(
        "spark.master local-cluster[1,1,1024]\nspark.ui.enabled false\n"
    )
    # Spark keeps its executors' folders in its home.
    home = tmp_path / "spark"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    (home / "RELEASE").touch()
    path = [str(home / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
    environment = os.environ | {
        "PATH": os.pathsep.join(path),
        "SPARK_HOME": str(home),
        "SPARK_CONF_DIR": str(tmp_path),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    done = subprocess.run(
        ["bash", "-ec", recipe], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert f"executor: {tmp_path / 'env'}" not in done.stdout
    assert re.search("executor: .*/env/lib/.*/riskfit", done.stdout)
    shutil.rmtree(tmp_path)
