"""Certified sweeps on Spark, as ``pyspark.ml`` estimators. Rows never come to the driver."""

from . import _versions  # noqa: F401
from ._estimators import ClassifierCV, RegressorCV
from ._models import ClassifierCVModel, RegressorCVModel
from ._summary import Summary

__all__ = ["ClassifierCV", "ClassifierCVModel", "RegressorCV", "RegressorCVModel", "Summary"]

# Spark saves a stage under the name of its module, which must outlast this package's layout.
for _stage in (ClassifierCV, ClassifierCVModel, RegressorCV, RegressorCVModel):
    _stage.__module__ = __name__
