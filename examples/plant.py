"""Simulate a bottling plant, and print its log. plant.csv is what this prints.

usage: python examples/plant.py [SHIFTS]
"""

import csv
import sys
from datetime import datetime, timedelta
from random import Random

HEADER = "Case,Timestamp,Activity,Cost,Item,Type,Status,Litres,Size,Rate,Tank,Operator,Remarks"


def allowed(tanks, orders):
    for name, tank in tanks.items():
        if tank["Status"] == "dirty":
            yield "rinse", name
        elif tank["Litres"] + 200 <= tank["Size"]:
            yield "top up", name
    for name, order in orders.items():
        if order["Status"] == "filled":
            yield "ship", name
        for source, tank in tanks.items() if order["Status"] == "open" else ():
            if tank["Status"] == "clean" and tank["Litres"] >= order["Litres"]:
                yield "fill", name, source


def perform(activity, tanks, orders, rng):
    """Change the plant, and return the cost."""
    match activity:
        case "rinse", name:
            tanks[name]["Status"] = "clean" if rng.random() < 0.8 else "dirty"
            return 12.5
        case "top up", name:
            tanks[name]["Litres"] += 200
            return 80
        case "fill", name, source:
            order, tank = orders[name], tanks[source]
            order.update(Status="filled", Tank=source)
            tank.update(Status="dirty", Litres=tank["Litres"] - order["Litres"])
            return order["Litres"] * tank["Rate"]
        case "ship", name:
            del orders[name]
            return 30


def shift(number, rng):
    time = datetime(2026, 1, 5, 6) + timedelta(days=number)
    tanks = {
        name: {"Type": "tank", "Status": "clean", "Litres": rng.randrange(0, 350, 50)}
        | {"Size": rng.randrange(400, 650, 50), "Rate": rng.choice([0.25, 0.5, 0.75, 1.25])}
        for name in ("T1", "T2")
    }
    orders = {
        f"SO-{3 * number + n}": {"Type": "order", "Status": "open", "Litres": rng.randrange(50, 250, 50)}
        for n in (1, 2, 3)
    }
    while True:
        time += timedelta(seconds=rng.randrange(300, 3000))
        rows = [{"Item": name, **item} for name, item in (tanks | orders).items()]
        step = {"Case": f"shift-{number + 1}", "Timestamp": time, "Operator": rng.choice(["op1", "op2", "op3"])}
        if orders:
            activity = rng.choice([*allowed(tanks, orders)])
            step |= {"Activity": " ".join(activity), "Cost": perform(activity, tanks, orders, rng)}
        for row in rows:
            yield step | row | {"Remarks": f"see ticket #{rng.randrange(999)}" if rng.random() < 0.03 else ""}
        if "Activity" not in step:
            return


if __name__ == "__main__":
    writer, rng = csv.DictWriter(sys.stdout, HEADER.split(","), lineterminator="\n"), Random(0)
    writer.writeheader()
    for number in range(int(sys.argv[1]) if sys.argv[1:] else 30):
        writer.writerows(shift(number, rng))
