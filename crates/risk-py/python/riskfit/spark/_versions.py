"""The kinds of Spark that are refused."""

import re

import pyspark

_OLDEST = (3, 5)


def check_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST:
        raise ImportError(f"riskfit.spark needs Spark 3.5 or later, and this is {version}")


def check_session(dataset: object) -> None:
    if type(dataset).__module__.startswith("pyspark.sql.connect"):
        raise TypeError("riskfit.spark needs a classic session, and this one is Spark Connect")


# The other modules import what an older one lacks.
check_version(pyspark.__version__)
