"""OpenFOAM's files: rendered from templates by PyFoam, with binary lists, and read back."""

import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # PyFoam's source has invalid escape sequences
    from PyFoam.Basics.TemplateFile import TemplateFile

TEMPLATES = Path(__file__).with_name("templates")

# Latin-1 maps bytes to characters one to one, which lets binary lists pass through a template.
_RAW = "latin-1"
_TOKEN = re.compile(
    rb"(?P<patch>\w+)\s*\{"
    rb"|(?P<key>\w+)\s+nonuniform\s+List<(?P<type>scalar|vector)>\s*(?P<count>\d+)\s*(?P<open>\(?)"
    rb"|(?P<uniform_key>\w+)\s+uniform\s+\(?(?P<numbers>[^;)]*)"
)


@cache
def _template(name: str) -> Any:
    return TemplateFile(name=str(TEMPLATES / name), engine="jinja2")


def write_file(path: Path, foam_class: str, body: str) -> None:
    header = _template("header").getString({"foam_class": foam_class, "name": path.name})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"{header}\n\n{body}\n".encode(_RAW))


def render(path: Path, foam_class: str = "dictionary", template: str = "", **values: Any) -> None:
    """Fill the template of the file's name. Only numbers and drysim's own words may be passed."""
    write_file(path, foam_class, _template(template or path.name).getString(values))


def binary_list(values: NDArray) -> str:
    data = np.ascontiguousarray(values, "<f8" if values.dtype.kind == "f" else "<i4")
    return f"\n{len(data)}\n({data.tobytes().decode(_RAW)})" if len(data) else "0"


def field_value(values: ArrayLike, *, vector: bool = False) -> str:
    """One value for all faces or cells, or a value for each."""
    array = np.asarray(values, dtype=float)
    if array.ndim > vector:
        return f"nonuniform List<{'vector' if vector else 'scalar'}> {binary_list(array)}"
    numbers = " ".join(map(repr, np.ravel(array).tolist()))
    return f"uniform ({numbers})" if vector else f"uniform {numbers}"


def read_labels(path: Path) -> NDArray[np.int_]:
    data = path.read_bytes()
    start = re.search(rb"\n(\d+)\s*\(", data)
    assert start, path
    size = 8 if b"label=64" in data[: start.start()] else 4
    return np.frombuffer(data, f"<i{size}", int(start[1]), start.end())


def read_patch_faces(boundary: Path) -> dict[str, slice]:
    """The faces of each patch in a mesh's `boundary` file."""
    entry = r"(\w+)\s*\{[^}]*?nFaces\s+(\d+);\s*startFace\s+(\d+);"
    found = re.findall(entry, boundary.read_text(_RAW))
    return {name: slice(int(start), int(start) + int(count)) for name, count, start in found}


def read_field(path: Path) -> dict[str, NDArray[np.float64]]:
    """The `internalField` of a binary field file, and the `value` of each patch that has one."""
    data, position, patch = path.read_bytes(), 0, ""
    found = {}
    while token := _TOKEN.search(data, position):
        position = token.end()
        if token["patch"]:
            patch = token["patch"].decode()
            continue
        if token["key"]:
            shape = [int(token["count"]), *[3] * (token["type"] == b"vector")]
            values = np.frombuffer(data, "<f8", int(np.prod(shape)), position).reshape(shape)
            position += values.nbytes
        else:
            values = np.array(token["numbers"].split(), dtype=float).squeeze()
        key = (token["key"] or token["uniform_key"]).decode()
        if key in ("internalField", "value"):
            found[patch if key == "value" else key] = values
    return found
