"""The diffusion model against Crank's series, pydrying and the potato weighings.

pip install --no-deps pydrying
python -m benchmarks.batch_products DATA_FOLDER
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np

import drysim
from drysim.physics import air
from tests.support.product_references import (
    error_against_crank,
    plentiful_air,
    potato_errors,
    potato_tests,
    rigid,
)


def against_pydrying(shape, mend_centre):
    from pydrying import dry

    dryer, material, coefficient = plentiful_air(), rigid(shape), 25.0
    constants = {"diffusivity_m2_s": 2e-10, "transfer_factor": coefficient / (12 * 1.01**0.3)}
    load = drysim.Load.uniform(dryer, material, 0.1, model="diffusion", **constants)
    schedule = drysim.Schedule.constant(50, hours=8, humidity_percent=20)
    dryer.simulate(load, schedule)
    started = time.perf_counter()
    ours = dryer.simulate(load, schedule).data.isel(tray=0, zone=0)
    our_seconds = time.perf_counter() - started

    solid = dry.material(
        Diff=2e-10,
        Lambda=0.5,
        aw=lambda _, moisture: material.isotherm.water_activity(moisture),
        rhos=500,
        Cps=1600,
        Xinit=1.0,
        Tinit=25,
    )
    started = time.perf_counter()
    theirs = dry.thin_layer(
        material=solid,
        air={"T": 50, "RH": 0.2},
        m=["slab", "cylinder", "sphere"].index(shape),
        L=0.003,
        n=100,
        h=coefficient,
        tmax=8 * 3600,
        t_eval=ours.time.values.tolist(),
    )
    if mend_centre:
        # Version 1.0.4 gives the centre node no outer face, so it stays fresh and cold for ever.
        theirs.mesh.prem[0] = theirs.mesh.prwm[1]
    theirs.solve()
    their_seconds = time.perf_counter() - started
    ratio = np.abs(ours["moisture_ratio"].values / theirs.res.Xmoy - 1).max()
    warmth = ours["product_temperature"].values - air.ZERO_CELSIUS - theirs.res.T[-1]
    print(
        f"pydrying, {shape}, centre mended {mend_centre}: "
        f"moisture within {ratio:.2%}, surface temperature "
        f"{np.sqrt(np.mean(warmth**2)):.2f} K rms; "
        f"{their_seconds * 1000:.0f} ms against drysim's {our_seconds * 1000:.1f} ms"
    )


def main(data):
    for shape in ("slab", "cylinder", "sphere"):
        print(f"Crank, {shape}: within {error_against_crank(shape):.3%}")
    for shape, mend_centre in itertools.product(("sphere", "slab"), (False, True)):
        against_pydrying(shape, mend_centre)
    tests = potato_tests(data)
    for celsius in tests:
        product, mass, surface = potato_errors(tests, celsius)
        print(
            f"potato without {celsius} C: m/m0 {mass:.4f}, surface {surface:.1f} K; D "
            f"{product.diffusivity_m2_s:.2g}, "
            f"fall {product.diffusivity_fall:.1f}, Ea {product.activation_energy_kj_mol:.0f}, "
            "transfer_factor "
            f"{product.transfer_factor:.2f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
