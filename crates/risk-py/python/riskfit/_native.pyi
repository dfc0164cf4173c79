from collections.abc import Iterable
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from ._blocks import Census, Loose, RemoteRows
from ._check import Steps
from ._inputs import ArrayRows, Matrix, TableRows
from ._settings import Protocol, Settings
from ._tables import Table

VERSION: str

_Floats = NDArray[np.float64]
_Predicted = tuple[_Floats, _Floats, NDArray[np.uintp], list[str]]

class NotFiniteError(ValueError): ...
class TooLargeError(ValueError): ...

class Runner:
    def __init__(self, threads: int) -> None: ...
    def stop(self) -> None: ...

class Model:
    weights: _Floats
    bias: _Floats
    features: list[str]
    columns: list[str]
    texts: list[str]
    words: list[str]
    terms: list[list[str]]
    indices: NDArray[np.uint32]
    takes_matrix: bool
    classes: list[str] | None
    offset: tuple[str, str] | None
    threshold: float | None
    certificate: tuple[float, float, float | None]
    settings: str
    def __init__(self, json: str) -> None: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def to_json(self) -> str: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def predict_matrix(self, runner: Runner, x: Matrix, offsets: _Floats | None) -> _Predicted: ...
    def predict_table(self, runner: Runner, table: Table) -> _Predicted: ...

class Packer:
    def __init__(self, census: Census) -> None: ...
    def pack(self, rows: Loose) -> NDArray[np.uint64] | None: ...

def sum_blocks(order: bytes, blocks: Iterable[NDArray[np.uint64]]) -> bytes: ...
def merge_answers(order: bytes, answers: list[bytes]) -> bytes: ...
def fit(
    runner: Runner, rows: ArrayRows | TableRows, settings: Settings, alpha: float
) -> tuple[Model, list[str]]: ...
def sweep(
    runner: Runner, rows: ArrayRows | TableRows | RemoteRows, settings: Settings, protocol: Protocol
) -> tuple[Model, list[str], str]: ...
def check(
    runner: Runner, rows: ArrayRows | TableRows, settings: Settings, alpha: float, steps: Steps
) -> tuple[str, str]: ...
def sweep_table(
    runner: Runner, arguments: list[str], command: str, table: Table | None
) -> tuple[Model, list[str], str, str, str]: ...
def command(arguments: list[str]) -> int: ...
