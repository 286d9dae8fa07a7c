"""Uses of the stored files, by documented names alone. Each runs in a copy of this folder.

`expected.json` holds what each of `USES` gave with the release.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import drysim

MODELS = {
    "moisture": ("moisture", "peel", "default:epochs=4,units=8"),
    "moisture-rnn": ("moisture", "peel", "rnn:epochs=2"),
    "moisture-prior": ("moisture", "peel", "prior"),
    "colour": ("colour", "cookie", "default"),
    "colour-paper": ("colour", "cookie", "paper:epochs=2,width=4"),
    "colour-lstm": ("colour", "cookie", "lstm:epochs=2,width=4"),
    "readiness": ("readiness", "cookie", "default:epochs=4"),
    "readiness-features": ("readiness", "cookie", "default:epochs=4,components=0"),
    "readiness-cnn": ("readiness", "cookie", "cnn:epochs=2,epoch_samples=64"),
}
WATCH = (
    "watch incoming --model models/colour.safetensors --model models/readiness-features.safetensors"
    " --temperature-c 176.7 --fan-rpm 1000 --thickness-mm 6.5 --once --out watch.jsonl"
)


def listed(**arrays):
    return {name: np.asarray(values, float).ravel().tolist() for name, values in arrays.items()}


def columns(table, *names):
    return listed(**{name: table[name] for name in names})


def air(run):
    return columns(run.tray_table, "speed_mean_m_s", "temperature_mean_c") | listed(
        sampled=run.sample(x=0.05, y=[0.12, 0.22], z=0.03)["temperature"],
        zone_speed=run.trays["zone_speed"],
        regions=[run.region_at(tray, x, 0.05) for tray in (1, 2) for x in (-0.15, 0.15)],
    )


def drying(dryer, material="tangerine-peel"):
    load = drysim.Load.uniform(dryer, material, mass_kg=0.3)
    schedule = drysim.Schedule.constant(temperature_c=50, hours=10)
    return outcome(dryer.simulate(load, schedule, target_moisture_wb=0.25))


def outcome(batch):
    return columns(batch.summary, "time_to_target_h", "energy_kwh") | listed(
        tray_times_h=[tray["time_to_target_h"] for tray in batch.summary["trays"]],
        after_2_h=batch.data["moisture_ratio"].mean("zone").interp(time=7200),
    )


def batch_file(file, scenario=None):
    from drysim.batch.file import BatchFile

    return outcome(BatchFile.read(file).simulate(scenario))


def chambers():
    files = "chamber.toml", "run/chamber.toml", "sweep/best.toml"
    loaded = [drysim.chamber.load(file) for file in files]
    return listed(pressure_pa=[chamber.fans["main"].pressure_pa for chamber in loaded])


def sweep():
    opened = drysim.cfd.Sweep("sweep")
    opened.save("design.toml", design=1)
    return (
        columns(opened.table, "fans.*.pressure_pa", "tray_speed_cv")
        | listed(best=opened.best, tray_speed=opened.data["tray_speed"])
        | listed(saved=drysim.chamber.load("design.toml").fans["main"].pressure_pa)
        | drying(drysim.Dryer.open(opened.run(1)))
    )


def regions():
    stored = xr.load_dataset("regions/regions.nc")["region"]
    again = drysim.cfd.Run("run").regions(3)
    return listed(agreement=(again.data["region"] == stored).mean(), **again.explained)


def material():
    fitted = drysim.kinetics.load_material("fit/material.toml")
    return listed(
        moisture_ratio=fitted.moisture_ratio([1800, 7200], temperature=328.15, thickness=0.004),
        diffusivity_mm2_h=3.6e9 * fitted.diffusivity(328.15),
        equilibrium=fitted.isotherm.moisture(0.6),
    )


def calibration():
    file = Path("examples/calibration/batch.toml")
    calibrated = Path("calibrated.toml")
    calibrated.write_text('calibration = "calibration/calibration.toml"\n' + file.read_text())
    return batch_file(calibrated)


def experiment(folder, *names):
    data = drysim.ml.read_experiment(folder).data
    return listed(pieces=data.sizes["piece"], **{name: data[name].mean() for name in names})


def features():
    """The table and its sidecar, as a series of an experiment."""
    series = Path("lab/features")
    series.mkdir(parents=True)
    for suffix in ".csv", ".about.json":
        (series / f"one{suffix}").write_bytes(Path(f"features{suffix}").read_bytes())
    Path("lab/batches.csv").write_text("batch,temperature_c\none,175\n")
    Path("lab/pieces.csv").write_text("batch,piece,place\none,a,1\none,b,2\none,c,3\n")
    last = drysim.ml.read_experiment("lab").data.isel(frame=-1)
    return columns(last, "frame_time", "area_px", "delta_e")


def masks():
    labelled = drysim.vision.read_labelled("cookie/photos/c1r01-1", "masks")[:2]
    score = drysim.vision.score(labelled, drysim.vision.make_segmenter("colour"))
    return columns(score.summary(), "miou", "recall")


def model(name):
    lab = MODELS[name][1]
    batch = drysim.ml.read_experiment(lab).select(batch="c1r01").take([0, 1])
    until_s = {"peel": 7200, "cookie": 180}[lab]
    result = drysim.ml.predict(f"models/{name}.safetensors", batch, until_s=until_s)
    outlook = result.outlook.select_dtypes("number").dropna(axis=1)
    return columns(outlook, *outlook)


def prior_as_material():
    fitted = drysim.ml.load_model("models/moisture.safetensors").prior.material("peel")
    return drying(drysim.Dryer.open("run"), fitted)


def predictions():
    """How far a new prediction is from the stored one, as a share of each column's top."""
    batch = drysim.ml.read_experiment("peel").select(batch="c1r01")
    drysim.ml.predict("models/moisture.safetensors", batch, until_s=7200).save("again.csv")
    found = {}
    for suffix in ".csv", ".outlook.csv":
        old, new = (pd.read_csv(name + suffix) for name in ("predictions", "again"))
        for name, values in old.select_dtypes("number").dropna(axis=1).items():
            found[f"{name} in {suffix}"] = (new[name] - values).abs().max() / values.max()
    return listed(**found)


def unet(network):
    """The stored header, with weights of zero: every layer must load, and nothing is found."""
    header = Path(f"models/unet-{network}.header").read_bytes()
    size = max(entry.get("data_offsets", [0, 0])[1] for entry in json.loads(header).values())
    Path("unet.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(size))
    segmenter = drysim.vision.make_segmenter("unet", weights="unet.safetensors")
    return listed(pieces=len(segmenter(drysim.vision.read_image(min(Path("incoming").iterdir())))))


CORE_USES = {
    "chambers": chambers,
    "run": lambda: air(drysim.cfd.Run("run")),
    "batch on the run": lambda: drying(drysim.Dryer.open("run")),
    "stored flow": partial(batch_file, "batch.toml", "stronger"),
    "imported run": lambda: air(drysim.cfd.Run("imported")),
    "export": lambda: air(drysim.cfd.import_results("export.csv", "chamber.toml", "imported")),
    "sweep": sweep,
    "regions": regions,
    "material": material,
    "batch file": partial(batch_file, "batch.toml"),
    "well-mixed batch file": partial(batch_file, "examples/batches/no-cfd.toml"),
    "calibration": calibration,
    "peel lab": partial(experiment, "peel", "local_speed", "moisture_ratio", "delta_e"),
    "cookie lab": partial(experiment, "cookie", "ready_time", "temperature", "area_px"),
    "features": features,
    "masks": masks,
}
ML_USES = {f"{name} model": partial(model, name) for name in MODELS} | {
    "prior as a material": prior_as_material,
    "predictions": predictions,
    "plain unet": partial(unet, "plain"),
    "vgg16 unet": partial(unet, "vgg16-untrained"),
}
USES = CORE_USES | ML_USES
