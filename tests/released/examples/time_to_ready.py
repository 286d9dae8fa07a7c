"""Learn from simulated cookies when they are ready, and follow a batch at a new oven setting.

It needs the extra `ml`.
"""

from drysim import ml, synth

lab = ml.read_experiment(synth.write_lab("cookie", "cookie-lab", batches=12, interval_s=60))
is_new = lab["batch"] == "c6r01"
model = ml.train("readiness", lab.take(~is_new), "default:epochs=4")
ml.save_model(model, "readiness.safetensors")  # for `drysim predict` and `drysim watch`

new = lab.take(is_new)
print(f"Simulated. At {new['condition'][0]}, the true ready times [s]:", new["ready_time"].round())
for now in (0, 120, 240, 360):
    outlook = model.predict(new, until_s=now).outlook
    print(outlook.drop(columns=["batch", "outside"]).round().to_string(index=False))
