from functools import partial
from itertools import permutations

import numpy as np
import pytest

from drysim import Dryer, InputError, Load, Schedule
from drysim.plan import compare, optimise
from tests.support.made_up_batches import uneven

SCHEDULE = Schedule.constant(60, hours=8)
uneven_dryer = partial(uneven, fresh_air_m3_h=25, heater_w=2000, wall_loss_w_k=2)


def cut_to(dryer, thicknesses):
    load = Load.empty(dryer)
    for tray, thickness in enumerate(thicknesses, start=1):
        load = load.add("apple", 0.2, trays=[tray], thickness_mm=thickness)
    return load


def value(plan):
    return getattr(plan.scores["plan"], plan.goal.objective)


def test_placement_is_the_best_of_all_orders_tried_by_hand():
    dryer, cuts = uneven_dryer(4, 0), [3, 5, 7, 9]
    batches = {
        str(order): dryer.simulate(cut_to(dryer, order), SCHEDULE) for order in permutations(cuts)
    }
    table = compare(batches)
    for objective, column in (
        ("time", "time_to_target_h"),
        ("evenness", "unevenness_wb"),
        ("energy", "energy_to_target_kwh"),
    ):
        plan = optimise(batches["(3, 5, 7, 9)"], objective, decide=["placement"], max_hours=100)
        assert plan.exhaustive and value(plan) == pytest.approx(table[column].min(), rel=1e-3)


@pytest.mark.parametrize("objective", ["time", "evenness"])
@pytest.mark.parametrize(
    ("cuts", "goal"),
    [
        ([3, 4, 5, 6, 7, 8], {"decide": ["placement"]}),
        ([6] * 5, {"decide": ["amounts"], "portions": 8}),
        ([6] * 5, {"decide": ["moves"]}),
        (
            [6] * 2,
            {
                "decide": ["temperature"],
                "max_product_temperature_c": 55,
                "temperature_stages": 2,
                "air_temperature_c": (45, 70),
            },
        ),
    ],
    ids=["placement", "amounts", "moves", "temperature"],
)
def test_the_local_search_matches_the_exhaustive_one(cuts, goal, objective):
    dryer = uneven_dryer(len(cuts), 1)
    batch = dryer.simulate(cut_to(dryer, cuts), SCHEDULE)
    exhaustive, local = (
        optimise(batch, objective, **goal),
        optimise(batch, objective, budget=300, **goal),
    )
    assert exhaustive.exhaustive and not local.exhaustive
    assert value(local) <= value(exhaustive) * 1.001 + 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_is_never_worse_keeps_each_mass_and_does_what_it_says(seed):
    rng, dryer = np.random.default_rng(seed), uneven_dryer(6, seed)
    load = (
        Load.empty(dryer)
        .add("apple", rng.uniform(0.2, 1.3), trays=[1, 4])
        .add("mango", rng.uniform(0.2, 1.2), trays=[2, 3, 6])
    )
    objective = ["time", "evenness", "energy"][seed % 3]
    plan = optimise(
        dryer.simulate(load, SCHEDULE), objective, budget=int(rng.choice([5, 150])), door_openings=2
    )
    assert value(plan) <= getattr(plan.scores["baseline"], objective)
    planned = plan.batch.scenario
    totals = [
        [each.mass[each.kind == kind].sum() for kind in (0, 1)] for each in (planned.load, load)
    ]
    assert totals[0] == pytest.approx(totals[1]) and planned.load.layers.max() <= 1 + 1e-9
    assert len(planned.schedule.moves) <= 2
    again = dryer.simulate(planned.load, planned.schedule).summarise(0)
    assert again["reached"] and again["time_to_target_h"] == pytest.approx(
        plan.scores["plan"].time, rel=1e-3
    )


def test_in_even_air_the_door_stays_shut():
    dryer = Dryer.well_mixed(
        trays=4, tray_width_mm=400, tray_depth_mm=400, speed_m_s=1, fresh_air_m3_h=25, heater_w=2000
    )
    plan = optimise(dryer.simulate(Load.uniform(dryer, "apple", 1), SCHEDULE), decide=["moves"])
    assert not plan.batch.scenario.schedule.moves
    assert plan.summary["gains"]["top-for-bottom swap"]["time"] > 0


def test_the_temperature_keeps_the_products_limit_and_a_quality_limit():
    dryer = uneven_dryer(2, 0)
    batch = dryer.simulate(cut_to(dryer, [6, 6]), Schedule.constant(45, hours=12))
    goal = {"decide": ["temperature"], "max_product_temperature_c": 55, "budget": 200}
    plan = optimise(batch, **goal)
    stages = [stage.temperature_c for stage in plan.batch.scenario.schedule.stages]
    assert plan.batch.summarise(0)["max_product_temperature_c"] <= 55.05 < stages[0]
    assert value(plan) < plan.scores["baseline"].time
    gentle = optimise(
        batch, quality=lambda balances: balances.history.temperature.max() - 323.15, **goal
    )
    assert gentle.scores["plan"].hottest_c <= 50
    with pytest.raises(InputError, match="give max_product_temperature_c"):
        optimise(batch, decide=["temperature"])


def test_a_gain_is_surer_than_the_times_it_comes_from():
    dryer = uneven_dryer(3, 2)
    load = cut_to(dryer, [6, 6, 6])
    table = compare(
        {c: dryer.simulate(load, Schedule.constant(c, hours=8)) for c in (50, 60)}, samples=20
    )
    assert 0 < table.time_gain_low[60] < table.time_gain[60] < table.time_gain_high[60]
    assert table.time_gain[50] == 0
