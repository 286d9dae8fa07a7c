"""From weighings to a ranked model, an activation energy and a material.

The weighings in simulated_weighings.csv are simulated, not measured: Page curves with n = 1.15 and
30 kJ/mol, a 4 % spread in rate between samples, and 0.03 g of noise.
"""

from pathlib import Path

from drysim import kinetics
from drysim.report.kinetics import write_study

curves = kinetics.read_curves(Path(__file__).with_name("simulated_weighings.csv"))

first = curves[0]
page = kinetics.fit(first.time / 60, first.moisture_ratio, "page", normalised=True)
print(f"Simulated sample {first.name}, per minute: {page}")
print("  n lies in {:.3f} to {:.3f}".format(*page.intervals["n"]))

study = kinetics.analyse(curves, name="simulated fruit", target_moisture_wb=0.2)
for result in study.treatments:
    finish = result.time_to_target
    print(
        f"{result.treatment.name}: {result.recommended.model.name} reaches 20 % moisture in "
        f"{finish.value:.0f} min ({finish.low:.0f} to {finish.high:.0f})"
    )

write_study(study, "simulated-fit")
material = kinetics.load_material("simulated-fit/material.toml")
ratios = [one.moisture_ratio(3 * 3600, temperature=328.15) for one in material.samples(200)]
print(f"Activation energy of the rate: {material.activation_energy / 1e3:.1f} kJ/mol")
print(f"After 3 h at 55 C the moisture ratio is {min(ratios):.2f} to {max(ratios):.2f}")
