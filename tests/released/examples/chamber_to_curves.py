"""From a chamber file to each tray's drying curve. The coarse mesh keeps it short."""

import drysim
from drysim.report.batch_report import curves_figure

run = drysim.cfd.run("qhx1800-heated", mesh="coarse")
print(run.tray_table[["speed_mean_m_s", "temperature_mean_c"]].round(2))

dryer = drysim.Dryer.open(run)
load = drysim.Load.uniform(dryer, "tangerine-peel", mass_kg=2.2)
batch = dryer.simulate(load, drysim.Schedule.constant(temperature_c=45, hours=8))

print("Simulated moisture ratio by tray, every two hours:")
ratio = batch.data["moisture_ratio"].mean("zone").interp(time=[7200, 14400, 21600, 28800])
print(ratio.to_pandas().T.round(3))
curves_figure(batch).savefig("drying-curves.png")
