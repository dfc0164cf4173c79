"""Writes loans.csv and loans_next_month.csv: made-up applications, and whether each went bad.

The odds of going bad rise with the interest rate and the share of income that goes on debt, fall
with age, and are higher for renters and where no income was given. The branch does nothing.
In the later file the rate is a fraction, where it was a percentage.
"""

import csv
import math
import random
from pathlib import Path

HOMES = {"mortgage": 0.0, "own": -0.3, "rent": 0.6}


def application(draw: random.Random, number: int) -> dict[str, object]:
    age = min(75, 20 + round(draw.gammavariate(3, 6.5)))
    income = round(math.exp(draw.gauss(10.4 + 0.006 * age, 0.45)), -2)
    debt_share = round(min(0.9, draw.gammavariate(3, 0.085)), 2)
    rate = round(5 + 9 * debt_share + draw.gammavariate(2, 1.8), 1)
    home = draw.choices(list(HOMES), [5, age / 25, 140 / age])[0]
    is_stated = draw.random() > 0.07
    score = -5.3 + 0.2 * rate + 3.5 * max(0, debt_share - 0.3) + 0.9 * (age < 30) + HOMES[home]
    score += -0.7 * math.log(income / 40_000) if is_stated else 0.7
    return {
        "loan_id": f"L{number}",
        "branch": draw.choice(["east", "north", "south", "west"]),
        "age": age,
        "income": int(income) if is_stated else "",
        "debt_share": debt_share,
        "rate": rate,
        "home": home,
        "bad": int(draw.random() < 1 / (1 + math.exp(-score))),
    }


def write(name: str, rows: list[dict[str, object]]) -> None:
    with Path(__file__).with_name(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


draw = random.Random(3)
rows = [application(draw, number) for number in range(10_001, 17_201)]
write("loans.csv", rows[:6000])
later = [row | {"rate": round(float(str(row["rate"])) / 100, 3)} for row in rows[6000:]]
write("loans_next_month.csv", later)
