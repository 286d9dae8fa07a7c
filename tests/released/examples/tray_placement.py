"""Where should slow apple and quick peel go? Two guesses, and then the planner's answer."""

import drysim
from drysim.plan import compare, optimise

dryer = drysim.Dryer.open(drysim.cfd.run("qhx1800-heated", mesh="coarse"))
schedule = drysim.Schedule.constant(temperature_c=50, hours=12)


def with_apple_on(trays):
    load = drysim.Load.empty(dryer).add("apple", 2, trays=trays).add("tangerine-peel", 2)
    return dryer.simulate(load, schedule)


guesses = {"apple on top": with_apple_on([9, 10, 11, 12]), "apple low": with_apple_on([3, 4, 5, 6])}
print("Simulated:", compare(guesses)[["time_to_target_h", "time_gain"]].round(2), sep="\n")

plan = optimise(guesses["apple on top"], "time", decide=["placement"])
print(*plan.instructions, sep="\n")
