"""Does the QHX-1800 dry more evenly with its fans turned round? A sweep of two designs."""

import drysim

sweep = drysim.cfd.sweep("qhx1800", vary={"fans.*.blows": ["+z", "-z"]})

columns = ["fans.*.blows", "tray_speed_cv", "slowest_tray_m_s", "time_to_target_h"]
print("Simulated:", sweep.table[columns].round(2), sep="\n")
print("Speed by tray:", sweep.data["tray_speed"].sel(design=sweep.best).values.round(2))
print("Wrote", sweep.save("turned-fans.toml"), "and", sweep.report)
