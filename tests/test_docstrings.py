"""Every public name has a numpydoc docstring that covers its signature, and its examples run."""

import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest
from numpydoc.docscrape import NumpyDocString

import drysim
from drysim.extras import missing

PACKAGES = "batch cfd chamber kinetics live ml physics plan regions report synth vision"
MODULES = ["batch.file.BatchFile", "ml.colour.limit.colour_limit", "progress.Step"]
NUMERIC = re.compile(r"\b(float|array|array_like|ndarray)\b")
UNIT = re.compile(r"\[.+\]", re.S)


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("drysim")


def public(name, thing):
    """`thing`, and all that can be reached from it by public names."""
    if inspect.ismodule(thing):
        defined = [n for n, v in vars(thing).items() if inspect.getmodule(v) is thing]
        for each in getattr(thing, "__all__", defined):
            if not each.startswith("_"):
                yield from public(f"{name}.{each}", getattr(thing, each))
    elif inspect.isclass(thing) and is_ours(thing):
        yield name, thing
        for each, member in inspect.getmembers_static(thing):
            if not each.startswith("_") or each == "__call__":
                yield from public(f"{name}.{each}", getattr(member, "__func__", member))
    elif isinstance(thing, property | cached_property):
        if is_ours(thing.fget if isinstance(thing, property) else thing.func):
            yield name, thing
    elif inspect.isfunction(thing) and is_ours(thing):
        yield name, thing


def everything():
    yield from public("kinetics.TableSource", drysim.TableSource)
    for package in PACKAGES.split():
        yield from public(package, getattr(drysim, package))
    for name in MODULES:
        module, _, last = name.rpartition(".")
        yield from public(name, getattr(import_module(f"drysim.{module}"), last))


PUBLIC = dict(everything())


def faults(thing):
    text = inspect.cleandoc(thing.__doc__ or "")
    if not text:
        return ["no docstring"]
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, BaseException)):
        return []
    doc, signature, found = NumpyDocString(text), inspect.signature(thing), []
    entries = doc["Parameters"] + doc["Other Parameters"]
    results = doc["Returns"] + doc["Yields"]
    names = {name for name in signature.parameters if name not in ("self", "cls")}
    if getattr(thing, "_is_protocol", False):
        names = set()
    stale = {name.strip(" *") for entry in entries for name in entry.name.split(",")} - names
    entries += doc["Attributes"]
    described = {name.strip(" *") for entry in entries for name in entry.name.split(",")}
    found += [f"'{name}' is not documented" for name in names - described if name[0] != "_"]
    found += [f"'{name}' is no parameter" for name in stale]
    found += [
        f"**{name} hides keywords"
        for name in names
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
    ]
    if not inspect.isclass(thing) and signature.return_annotation is not None and not results:
        found.append("the result is not documented")
    for entry in entries + results:
        if not (entry.type and entry.desc):
            found.append(f"'{entry.name or entry.type}' needs a type and a description")
        elif NUMERIC.search(entry.type) and not UNIT.search(" ".join(entry.desc)):
            found.append(f"'{entry.name or entry.type}' needs its [unit], or [-]")
    return found


@pytest.mark.parametrize("package", [*PACKAGES.split(), "progress"])
def test_every_public_name_documents_its_parameters_units_and_result(package):
    names = [name for name in PUBLIC if name.startswith(f"{package}.")]
    assert names
    found = [f"{name}: {fault}" for name in names for fault in faults(PUBLIC[name])]
    assert not found, "\n".join(found)


def test_the_check_finds_each_kind_of_gap():
    def careless(time, mass, **options) -> float:
        """Dry.

        Parameters
        ----------
        time : float
            Since the start.
        speed : int
        """

    assert sorted(faults(careless)) == [
        "'mass' is not documented",
        "'options' is not documented",
        "'speed' is no parameter",
        "'speed' needs a type and a description",
        "'time' needs its [unit], or [-]",
        "**options hides keywords",
        "the result is not documented",
    ]


WITH_EXAMPLES = {thing: name for name, thing in PUBLIC.items() if ">>>" in (thing.__doc__ or "")}


@pytest.mark.parametrize("name", WITH_EXAMPLES.values())
def test_example(name, tmp_path, monkeypatch):
    if name.startswith(("ml.", "live.")) and missing("ml"):
        pytest.skip("the extra 'ml' is not installed")
    monkeypatch.chdir(tmp_path)
    # Only the name itself is given, so that an example shows all that a user must import.
    names = {name.rpartition(".")[2]: PUBLIC[name]}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed
