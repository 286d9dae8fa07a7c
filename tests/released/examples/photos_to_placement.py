"""The whole chain on simulated data: a chamber, photos, predicted moisture and a better placement.

It needs the extra `ml`. The lab is kept small, so that this takes about a minute.
"""

import drysim
from drysim import ml, synth
from drysim.plan import optimise

run = drysim.cfd.run("qhx1800-heated", mesh="coarse")  # from cfd_cases/qhx1800-heated/chamber.toml
synth.write_lab("peel", "peel-lab", run, conditions=[1], batches=4, pieces=36, interval_s=3600)

lab = ml.read_experiment("peel-lab")  # segments and measures every photo
model = ml.train("moisture", lab.select(batch=["c1r01", "c1r02", "c1r03"]), "default:epochs=4")

new = lab.select(batch="c1r04")
outlook = model.predict(new, until_s=2 * 3600, target_moisture_ratio=0.1).outlook
outlook = outlook.assign(
    weighed=new["moisture_ratio"][:, 2], hours_to_target=outlook["target_time_s"] / 3600
)
shown = ["moisture_ratio", "weighed", "hours_to_target"]
print("Simulated. A new batch, from its first two hours of photos, by tray:")
print(outlook.groupby(new["tray"].astype(int))[shown].mean().round(2))

dryer = drysim.Dryer.open(run)
load = drysim.Load.uniform(dryer, model.prior.material("peel"), mass_kg=2.15)
schedule = drysim.Schedule.constant(temperature_c=45, hours=10, humidity_percent=20)
plan = optimise(dryer.simulate(load, schedule, target_moisture_wb=0.25), "time", budget=400)
print(*plan.instructions, sep="\n")
