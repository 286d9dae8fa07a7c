"""Forecast how cookies will brown in an oven setting that was never tried. All is simulated."""

from drysim import ml, synth

synth.write_lab("cookie", "cookie-lab", batches=12, interval_s=60)
lab = ml.read_experiment("cookie-lab")
untried = lab["condition"] == "196.1 C, 3000 rpm"
model = ml.train("colour", lab.take(~untried))
ml.save_model(model, "colour.safetensors")

cookies = lab.take(untried)
print("Simulated cookies at 196 C and 3,000 rpm. Delta E after 12 min, with 90 % bands:")
for minutes in (0, 4, 8):
    outlook = model.predict(cookies, until_s=60 * minutes, end_min=12).outlook
    bands = outlook[["delta_e_at_end", "delta_e_at_end_low", "delta_e_at_end_high"]].to_numpy()
    told = (f"{value:4.1f} ({low:4.1f} to {high:4.1f})" for value, low, high in bands)
    print(f"  from the photos up to {minutes} min:", *told, sep="  ")
print("  as they turned out:", *(f"{value:4.1f}" for value in cookies["delta_e"][:, -1]), sep="  ")
