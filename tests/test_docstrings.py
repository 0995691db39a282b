"""Every public name is in the Python reference and has a docstring, and the docstrings' examples run."""

import doctest
import inspect
import os
import re
from importlib.util import find_spec
from pkgutil import resolve_name
from types import FunctionType
from unittest.mock import patch

import pytest

import spinpool
from spinpool import datasets, learn, ocean
from spinpool.model.arguments import Settings
from spinpool.sdk.operations import JobQuery
from spinpool.wire.status import JobSummary
from spinpool.wire.users import Quota
from tests.support.pools import environment_of
from tests.support.processes import ROOT

_PAGES = "\n".join(page.read_text() for page in (ROOT / "docs/reference/python").glob("*.md"))
# Each name of the reference, with the members that it shows; None for all of them.
REFERENCE = {
    name: re.findall(r"\w+", members) if members else None
    for name, members in re.findall(r"^::: (\S+)(?:\n +options:\n +members: (.*))?", _PAGES, re.M)
}
PUBLIC = [
    "spinpool.Engine",
    "spinpool.estimator.BoltzmannEstimator",
    "spinpool.torch.PersistentSampler",
    *(
        f"{module.__name__}.{name}"
        for module in (spinpool, datasets, learn, ocean)
        for name in module.__all__
    ),
]
WITH_EXAMPLES = [
    ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
    for folder in (ROOT / "client", ROOT / "engine")
    for path in sorted(folder.rglob("*.py"))
    if ">>> " in path.read_text()
]


def find(name):
    if name.startswith("spinpool.torch") and not find_spec("torch"):
        pytest.skip("needs torch")
    return resolve_name(name)


def members_of(thing):
    """A module's public functions and classes, or the public methods that spinpool gives a class."""
    if inspect.ismodule(thing):
        defined = [name for name, value in vars(thing).items() if inspect.getmodule(value) is thing]
        found = {name: getattr(thing, name) for name in getattr(thing, "__all__", defined)}
    else:
        own = [base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("spinpool")]
        kinds = property | classmethod | staticmethod | FunctionType
        found = {name: value for base in own[::-1] for name, value in vars(base).items()}
        fields = getattr(thing, "__dataclass_fields__", ())
        found = {
            name: value for name, value in found.items() if isinstance(value, kinds) and name not in fields
        }
    return {name: value for name, value in found.items() if not name.startswith("_")}


def with_members(thing):
    return [thing, *(part for member in members_of(thing).values() for part in with_members(member))]


def is_documented(thing):
    """Dataclasses and named tuples make up a docstring from their signature."""
    return bool(thing.__doc__) and not re.match(r"\w+\(.*\)$", thing.__doc__)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_in_the_reference_with_an_example(name):
    assert name in REFERENCE
    thing = find(name)
    if inspect.ismodule(thing) and REFERENCE[name] is not None:
        assert set(REFERENCE[name]) == members_of(thing).keys()
    if inspect.ismodule(thing):
        assert ">>>" in thing.__doc__ or all(">>>" in member.__doc__ for member in members_of(thing).values())
    elif callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        assert ">>>" in thing.__doc__


@pytest.mark.parametrize("name", [name for name in REFERENCE if not name.endswith("TRAINERS")])
def test_a_name_of_the_reference_and_its_members_have_docstrings(name):
    assert [thing for thing in with_members(find(name)) if not is_documented(thing)] == []


@pytest.fixture
def as_a_user(pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, environment_of(pool)), patch.dict(learn.TRAINERS):
        yield


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_of_a_module_run(name, as_a_user):
    """Each starts with no names, so it has to show its own imports."""
    outcome = doctest.testmod(find(name), globs={}, optionflags=doctest.NORMALIZE_WHITESPACE, verbose=False)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (spinpool.Client.sample, Settings.__annotations__),
        (spinpool.Client.jobs, JobQuery.__annotations__),
        (spinpool.Admin.add_user, Quota.model_fields),
        (learn.train, learn.Recipe.model_fields),
    ],
)
def test_every_keyword_behind_two_stars_is_described(function, keywords):
    section = inspect.getdoc(function).partition("Other Parameters:")[2].partition("\n\n")[0]
    assert set(re.findall(r"^    (\w+) \(", section, re.M)) == set(keywords)


def test_openapi_takes_each_description_from_the_docstring():
    schema = JobSummary.model_json_schema(mode="serialization")
    assert schema["properties"]["id"]["description"] == "The job's id."
    for model in (schema, *schema["$defs"].values(), spinpool.Result.model_json_schema(mode="serialization")):
        assert "Attributes:" not in model["description"]
        assert all(field["description"].endswith(".") for field in model["properties"].values())
