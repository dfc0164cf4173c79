"""Results that print as text, and show as a page in a notebook."""

import html
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any


def framed(page: str) -> str:
    """A frame of its own keeps the page's styles from the notebook's."""
    return (
        f'<iframe sandbox title="Report" srcdoc="{html.escape(page)}" '
        'style="width:100%;height:50rem;border:0"></iframe>'
    )


@dataclass(frozen=True, repr=False)
class Report:
    """Printing it gives the summary, and a notebook shows its page.

    Attributes
    ----------
    text, html : str
        What the command shows, and its self-contained page.
    """

    text: str
    html: str

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page to the file at `path`."""
        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return framed(self.html)


@dataclass(frozen=True, repr=False)
class Evaluation(Report):
    """A `Report` on new labelled rows.

    Attributes
    ----------
    figures : dict
        All that ``risk eval --json`` writes, such as ``gini``, ``drift`` and ``against``.
    by : list of dict
        A record for each level or band of each column that the rows were broken down by.
    """

    figures: dict[str, Any]

    @property
    def by(self) -> list[dict[str, Any]]:
        return [
            {"column": column, "level": level, **figures}
            for column, groups in self.figures.get("by", {}).items()
            for level, figures in groups.items()
        ]
