"""Writes members.csv: how long made-up members of a gym stayed, and whether they have left."""

import csv
import math
import random
from pathlib import Path

# What each plan multiplies the hazard of leaving by.
PLANS = {"monthly": 1.0, "yearly": 0.45, "student": 1.5}


def member(draw: random.Random) -> list[object]:
    """Each km multiplies the hazard by 1.08, and the young and the old leave soonest."""
    age, km = draw.randint(18, 75), round(draw.expovariate(1 / 4), 1)
    plan = draw.choices(list(PLANS), [6, 3, 1])[0]
    hazard = PLANS[plan] * 1.08**km * math.exp(((age - 48) / 28) ** 2) / 60
    stay, watched = (draw.expovariate(1) / hazard) ** 0.9, draw.uniform(1, 48)
    return [age, km, plan, math.ceil(min(stay, watched)), "yes" if stay <= watched else "no"]


def main() -> None:
    draw = random.Random(0)
    with Path(__file__).with_name("members.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["age", "km", "plan", "months", "left"])
        writer.writerows(member(draw) for _ in range(3000))


if __name__ == "__main__":
    main()
