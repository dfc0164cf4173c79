"""Writes claims.csv: made-up motor policies, from the rates below.

usage, from the top of the workspace: python data/make_claims.py
"""

import math
import random
from pathlib import Path

# Each region's share of the policies, and what it multiplies the claim rate by.
REGIONS = {
    "town": (0.4, 1.0),
    "country": (0.3, 0.7),
    "city": (0.22, 1.6),
    "coast": (0.06, 1.0),
    "islands": (0.02, 0.6),
}
draws = random.Random(0)


def poisson(mean: float) -> int:
    count, waited = 0, draws.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + draws.expovariate(1)
    return count


def policy() -> str:
    age = round(draws.triangular(18, 85, 40))
    value = round(draws.lognormvariate(9.5, 0.5), -2)
    (region,) = draws.choices(list(REGIONS), [share for share, _ in REGIONS.values()])
    fuel = draws.choice(["petrol", "petrol", "diesel", "electric"])
    years = min(1, round(draws.uniform(0.1, 1.6), 2))
    claims = poisson(years * 0.3 * REGIONS[region][1] * math.exp(-0.025 * (age - 45)))
    usual_cost = 1200 * math.exp(value / 40_000) * (1.3 if fuel == "electric" else 1)
    cost = sum(math.ceil(draws.gammavariate(2, usual_cost / 2)) for _ in range(claims))
    severity = round(cost / claims, 2) if claims else ""
    return f"{age},{value:.0f},{region},{fuel},{years},{claims},{severity},{cost}\n"


HEADER = "age,car_value,region,fuel,years,claims,severity,cost\n"
Path(__file__).with_name("claims.csv").write_text(HEADER + "".join(policy() for _ in range(6000)))
