"""What ``explain`` asks of Rust and gets back, on one machine and on a cluster alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Floats
from ._settings import count, spelt


def explanation_request(
    top: int | None, raising: bool, of: Any
) -> tuple[int | None, bool, str | None]:
    """The checked arguments, as `_native.explain` takes them."""
    if raising and top is None:
        raise ValueError("raising applies only with top")
    most = None if top is None else count(top, "top", 1)
    return most, bool(raising), None if of is None else spelt(of)


def decoded(codes: Floats, texts: list[str]) -> NDArray[np.object_]:
    """The text at each code's position, or None for NaN."""
    positions = np.nan_to_num(codes, nan=len(texts)).astype(np.intp)
    return np.array([*texts, None], dtype=object)[positions]
