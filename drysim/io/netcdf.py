"""Datasets as netCDF files, whose arrays carry checksums."""

from pathlib import Path

import xarray as xr

from drysim.errors import InputError, OutputError


def write_netcdf(data: xr.Dataset, draft: Path, *, packed: bool = False) -> None:
    """Write a file of a draft. `packed` compresses it."""
    options = {"fletcher32": True} | ({"zlib": True, "complevel": 1} if packed else {})
    encoding = {
        name: options
        for name, variable in data.variables.items()
        if variable.ndim and variable.size and variable.dtype.kind in "biuf"
    }
    try:
        data.to_netcdf(draft, engine="netcdf4", encoding=encoding)
    except (RuntimeError, PermissionError) as error:  # How HDF5 reports a write that was refused.
        raise OutputError(f"Cannot write {draft}: {error}") from error


def read_netcdf(file: Path, command: str) -> xr.Dataset:
    """Load a file whole. `command` is the one that makes it again."""
    try:
        return xr.load_dataset(file, engine="netcdf4")
    except FileNotFoundError:
        raise InputError(f"{file} is missing. Run '{command}' again.") from None
    except PermissionError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except Exception:  # netCDF4 and xarray have no one error for damage.
        raise InputError(f"{file} is damaged. Delete it, and run '{command}' again.") from None
