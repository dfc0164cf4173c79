"""One line that shows how far a long fit has come."""

import sys
import threading
import time

QUIET_SECONDS = 2.0
_BAR = 20


def _is_watched() -> bool:
    """A terminal or a notebook, and not a log. Fits side by side would overwrite each other."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_terminal = getattr(sys.stderr, "isatty", bool)()
    return (is_notebook or is_terminal) and threading.current_thread() is threading.main_thread()


class Progress:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._line = ""

    def show(self, share: float) -> None:
        seconds = time.monotonic() - self._start
        if seconds >= QUIET_SECONDS and _is_watched():
            bar = "#" * int(_BAR * share)
            self._write(f"riskfit: fitting [{bar:{_BAR}}] {share:4.0%}, {seconds:.0f} s")

    def clear(self) -> None:
        self._write("")

    def _write(self, line: str) -> None:
        if line != self._line:
            end = "" if line else "\r"
            print("\r" + line.ljust(len(self._line)), end=end, file=sys.stderr, flush=True)
            self._line = line
