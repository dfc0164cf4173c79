"""Works out the predictions of the version 1 fixture from docs/model-format.md alone.

usage, from the top of the workspace: python tests/reference/fixture.py
"""

import csv
import json
import math
from pathlib import Path

model = json.loads(Path("tests/fixtures/version-1/swept.json").read_text())
columns = model["encoding"]["columns"]
with open("data/penguins.csv") as file:
    rows = list(csv.DictReader(file))
rows = rows[:10] + rows[160::40] + [{**rows[0], "island": "Elsewhere", "year": "NA"}]


def features(column, cell):
    marker = [column["missing_share"]] if column["missing_share"] > 0 else []
    if column["type"] == "number":
        if cell == "NA":
            return [column["mean"]] + [1] * len(marker)
        return [float(cell)] + [0] * len(marker)
    hot = [level["name"] == cell for level in column["levels"]] + [cell == "NA"] * len(marker)
    return hot if any(hot) else [level["share"] for level in column["levels"]] + marker


with open("tests/fixtures/version-1/swept.csv", "w") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([column["name"] for column in columns] + model["classes"])
    for row in rows:
        cells = [row[column["name"]] for column in columns]
        x = [value for pair in zip(columns, cells, strict=True) for value in features(*pair)]
        odds = [
            math.exp(bias + math.fsum(w * v for w, v in zip(weights, x, strict=True)))
            for weights, bias in zip(model["weights"], model["bias"], strict=True)
        ]
        writer.writerow(cells + [value / sum(odds) for value in odds])
