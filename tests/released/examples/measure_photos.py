"""Measure a simulated time-lapse of peel, with light drift corrected, and write a report."""

from drysim import synth, vision
from drysim.report.vision import write_report

grey_patch = vision.Box(30, 30, 60, 60)
shots = synth.timelapse(24, scene=synth.Scene(grey_patch=grey_patch))
photos = synth.write_timelapse("simulated-peel", shots, interval_s=1200)

sampler = vision.OverlaySampler(most=6)
measurement = vision.measure(photos, mm_per_px=0.4, grey_patch=grey_patch, observers=[sampler])
measurement.save("features.csv")
write_report("features.html", measurement, sampler.overlays, "a simulated tray of peel")

print(f"Simulated photos, timed by {measurement.time_source}.", *measurement.notes, sep="\n")
last = measurement.table.groupby("piece").last()
print(last[["area_mm2", "shrinkage", "L_mean", "delta_e", "glcm_contrast"]].round(2))
