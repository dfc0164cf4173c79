from collections.abc import Iterable
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from ._blocks import Census, Loose, RemoteRows
from ._decisions import Questions
from ._inputs import ArrayRows, Matrix, TableRows
from ._survival import FollowUps
from ._sweep import Outputs
from ._tables import Table

VERSION: str

_Floats = NDArray[np.float64]
_Predicted = tuple[_Floats, _Floats, NDArray[np.uintp], list[str], _Floats]

class NotFiniteError(ValueError): ...

class Caller:
    Sweep: Caller
    Estimator: Caller
    Spark: Caller
    def parameter(self, name: str) -> str: ...

class Spec:
    @staticmethod
    def fit(parameters: str) -> Spec: ...
    @staticmethod
    def check(parameters: str) -> Spec: ...
    @staticmethod
    def sweep(
        parameters: str,
        caller: Caller,
        trials: list[tuple[NDArray[np.uintp], NDArray[np.uintp]]] | None = None,
    ) -> Spec: ...
    @staticmethod
    def settings(caller: Caller) -> list[str]: ...

class Found:
    notices: list[str]
    figures: str
    text: str
    report: str

class Runner:
    def __init__(self, threads: int) -> None: ...
    def stop(self) -> None: ...

class Model:
    weights: _Floats
    bias: _Floats
    width: int
    columns: list[str]
    texts: list[str]
    words: list[str]
    terms: list[list[str]]
    banded: list[str]
    indices: NDArray[np.uint32]
    takes_matrix: bool
    has_intervals: bool
    targets: list[str]
    classes: list[str] | None
    offset: tuple[str, str] | None
    threshold: float | None
    certificate: tuple[float, float, float | None]
    settings: str
    def __init__(self, json: str) -> None: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def features(self, renamed: dict[str, str] = ...) -> list[str]: ...
    def to_json(self) -> str: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @property
    def survival(self) -> str: ...
    def with_interval(self, level: float) -> Model: ...
    def predict_matrix(self, runner: Runner, x: Matrix, offsets: _Floats | None) -> _Predicted: ...
    def predict_table(self, runner: Runner, table: Table) -> _Predicted: ...

class Packer:
    def __init__(self, census: Census) -> None: ...
    def pack(self, rows: Loose) -> NDArray[np.uint64] | None: ...

def sum_blocks(order: bytes, blocks: Iterable[NDArray[np.uint64]]) -> bytes: ...
def merge_answers(order: bytes, answers: list[bytes]) -> bytes: ...
def losses() -> list[tuple[str, bool, bool]]: ...
def solve(
    runner: Runner,
    rows: ArrayRows | TableRows | RemoteRows,
    spec: Spec,
    classes: list[str] | None = None,
    follow_ups: FollowUps | None = None,
) -> tuple[Model, Found]: ...
def concordance(rows: FollowUps, scores: Floats, weights: Floats | None) -> float | None: ...
def survival(
    model: Model, scores: Floats, strata: list[str] | None, times: list[float]
) -> tuple[Floats, list[str]]: ...
def sweep_table(
    runner: Runner, source: str | Table, spec: Spec, outputs: Outputs
) -> tuple[Model, Found]: ...
def command(arguments: list[str]) -> int: ...
def explain(
    runner: Runner,
    model: Model,
    rows: Table | tuple[Matrix, _Floats | None],
    top: int | None,
    raising: bool,
    of: str | None,
) -> tuple[list[tuple[str, bool]], _Floats, list[str], list[str]]: ...
def transform(
    runner: Runner, model: Model, table: Table
) -> tuple[tuple[_Floats, NDArray[np.int64], NDArray[np.int64]], list[str]]: ...
def evaluate(runner: Runner, model: Model, table: Table, questions: Questions) -> Found: ...
def drift(runner: Runner, model: Model, table: Table) -> Found: ...
def card(model: Model, call: str) -> tuple[str, str]: ...
def weight_records(model: Model) -> str: ...
def effect_records(model: Model) -> str: ...
def to_sql(model: Model, dialect: str, table: str, keep: list[str]) -> str: ...
def to_tables(model: Model, points: list[float] | None) -> tuple[str, list[str]]: ...
