"""Writing a run folder, from a solved flow or from imported fields."""

from pathlib import Path
from typing import Any

import xarray as xr

from drysim import chamber as chambers
from drysim.cfd.results import datasets
from drysim.cfd.results.figures import flow_figures
from drysim.cfd.results.flow import Flow
from drysim.cfd.results.run import (
    FIELDS,
    FORMAT_VERSION,
    RESPONSE,
    RESPONSE_VERSION,
    SUMMARY,
    TRAYS,
    Run,
)
from drysim.chamber import Chamber
from drysim.chamber.file import FILE_NAME
from drysim.chamber.mesh import Mesh
from drysim.io.netcdf import write_netcdf
from drysim.io.output import write_json
from drysim.regions import Regions, find_regions


def describe_flow(mesh: Mesh, flow: Flow) -> tuple[dict[str, xr.Dataset], Regions | None]:
    """The datasets of a run by their file names, and its default regions."""
    from drysim.cfd.influence.coefficients import build_response  # numba is slow to import

    geometry = mesh.geometry
    fields = datasets.fields_dataset(mesh, flow)
    trays = datasets.trays_dataset(fields, geometry)
    regions = find_regions(trays) if geometry.trays else None
    stored = {FIELDS: fields, TRAYS: datasets.with_regions(trays, geometry, regions)}
    if regions:
        stored[RESPONSE] = build_response(mesh, flow, stored[TRAYS]).assign_attrs(
            format_version=RESPONSE_VERSION
        )
    return stored, regions


def write_run(
    folder: Path, mesh: Mesh, flow: Flow, facts: dict[str, Any], provenance: dict[str, str]
) -> tuple[Run, Regions | None]:
    """Store a flow with the `facts` of its solve, and return the run and its default regions."""
    stored, regions = describe_flow(mesh, flow)
    facts = {"mesh": mesh.level, "cells": mesh.cell_count} | facts
    facts |= flow_figures(mesh, flow, stored[FIELDS], stored[TRAYS])
    return store_run(folder, mesh.chamber, stored, regions, facts, provenance), regions


def store_run(
    folder: Path,
    chamber: Chamber,
    stored: dict[str, xr.Dataset],
    regions: Regions | None,
    facts: dict[str, Any],
    provenance: dict[str, str],
) -> Run:
    """Write the datasets under their file names, the chamber and the summary."""
    attributes = {
        "title": chamber.name,
        "format_version": FORMAT_VERSION,
        **({} if facts["converged"] is None else {"converged": int(facts["converged"])}),
        "mesh": facts["mesh"],
        "comment": "Simulated. y is up, and the origin is at the centre of the floor.",
    }
    for name, data in stored.items():
        data = data.assign_attrs(attributes | provenance | data.attrs)
        write_netcdf(data, folder / name, packed=True)
    chambers.save(chamber, folder / FILE_NAME)
    summary = {"format_version": FORMAT_VERSION, "name": chamber.name} | facts
    summary |= {"regions": regions.table() if regions else [], "provenance": provenance}
    write_json(folder / SUMMARY, summary)
    return Run(folder)
