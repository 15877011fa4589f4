"""Random edits to random files, judged by parsers that share no code with the merge."""

import json
import re
import tomllib
from copy import deepcopy
from itertools import count
from random import Random

import pytest
from ruamel.yaml import YAML

from tests.support.regions import by_git
from workbench.events.resources import Resource
from workbench.regions.data import changed_keys, keys, merge_keys
from workbench.regions.merge.conflict import MergeConflict

pytestmark = pytest.mark.thorough

NAMES = ["a", "b", "c", "d", "e", "on", "x.y", "@t/n", "p::q", "w z", "#", "\\"]
CLASH = object()


def style(key):
    """A number that fixes a key's comments and layout, so that it is the same in each version."""
    return NAMES.index(key)


def as_json(data, indent=""):
    lines = []
    for number, (key, value) in enumerate(data.items(), 1):
        is_block = isinstance(value, dict) and value and style(key) % 4
        text = as_json(value, indent + "  ") if is_block else json.dumps(value)
        lines += [f"{indent}  // above {style(key)}"] * (style(key) % 3 == 0)
        after = "," * (number < len(data)) + f" /* after {style(key)} */" * (style(key) % 5 == 0)
        lines.append(f"{indent}  {json.dumps(key)}: {text}{after}")
    return "\n".join(["{", *lines, indent + "}"]) + "\n" * (not indent)


def as_yaml(data, indent=""):
    text = ""
    for key, value in data.items():
        text += f"\n{indent}# above {style(key)}\n" * (style(key) % 3 == 0)
        text += f"{indent}{key if key.isalpha() else json.dumps(key)}:"
        if isinstance(value, dict) and value and style(key) % 4:
            text += "\n" + as_yaml(value, indent + "  ")
        elif isinstance(value, list):
            text += "\n" + "".join(f"{indent}- {item}\n" for item in value)
        else:
            text += (
                f" {json.dumps(value)}" + f" # after {style(key)}" * (style(key) % 5 == 0) + "\n"
            )
    return text


def as_toml(data, path=()):
    def inline(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        return "{" + ", ".join(f"{json.dumps(k)} = {inline(v)}" for k, v in value.items()) + "}"

    pairs = tables = ""
    for key, value in data.items():
        above, name = f"# above {style(key)}\n" * (style(key) % 3 == 0), json.dumps(key)
        if isinstance(value, dict) and style(key) % 4:
            tables += f"\n{above}[{'.'.join([*path, name])}]\n{as_toml(value, (*path, name))}"
        else:
            pairs += f"{above}{name} = {inline(value)}\n"
    return pairs + tables


FORMATS = {
    "json": (as_json, lambda text: json.loads(re.sub(r"// .*|/\*.*\*/", "", text))),
    "toml": (as_toml, tomllib.loads),
    "yaml": (as_yaml, YAML(typ="safe", pure=True).load),
}


def random_value(random, numbers, depth):
    if depth < 3 and random.random() < 0.45:
        return random_mapping(random, numbers, depth + 1)
    return [next(numbers)] if random.random() < 0.2 else next(numbers)


def random_mapping(random, numbers, depth=0):
    names = random.sample(NAMES, random.randint(0 if depth else 3, 4))
    return {name: random_value(random, numbers, depth) for name in names}


def edited(random, numbers, data):
    """Return a copy in which a few keys are added, removed, moved or given new values."""
    data = deepcopy(data)
    for _ in range(random.randint(1, 2)):
        mapping = data
        while (
            inner := [v for v in mapping.values() if isinstance(v, dict)]
        ) and random.random() < 0.6:
            mapping = random.choice(inner)
        key = random.choice(NAMES)
        old = mapping.pop(key, None)
        if old is None or random.random() < 0.6:
            items = list(mapping.items())
            value = old if old and random.random() < 0.3 else random_value(random, numbers, 2)
            items.insert(random.randint(0, len(items)), (key, value))
            mapping.clear()
            mapping.update(items)
    return data


def three_way(base, ours, theirs):
    if theirs in (base, ours) or ours == base:
        return theirs if ours == base else ours
    if not all(isinstance(value, dict) for value in (base or {}, ours, theirs)):
        return CLASH
    values = {
        key: three_way((base or {}).get(key), ours.get(key), theirs.get(key))
        for key in ours | theirs
    }
    return {key: value for key, value in values.items() if value is not None}


def paths(data, parent=()):
    for key, value in data.items():
        yield (*parent, key), isinstance(value, dict) or repr(value)
        yield from paths(value, (*parent, key)) if isinstance(value, dict) else ()


def attempt(path, *sources):
    try:
        return merge_keys(path, *sources, by_git).decode()
    except MergeConflict:
        return None


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("seed", range(80))
def test_random_changes(suffix, seed):
    random, numbers, path = Random(seed), count(1), f"a.{suffix}"
    write, load = FORMATS[suffix]
    start = random_mapping(random, numbers)
    data = [start, edited(random, numbers, start), edited(random, numbers, start)]
    ending = random.choice(["\n", "\r\n"])
    base, ours, theirs = (write(version).replace("\n", ending).encode() for version in data)

    found = {Resource(path, key.name).names for key in keys(path, base)}
    assert found == {key for key, _ in paths(start)}

    mine, other = (
        [Resource(path, name) for name in changed_keys(path, base, side)] for side in (ours, theirs)
    )
    assert bool(mine) == (ours != base)
    for key, _ in set(paths(start)) ^ set(paths(data[1])):
        assert any(key[: len(claim.names)] == claim.names for claim in mine)

    assert attempt(path, base, ours, base) == attempt(path, base, base, ours) == ours.decode()
    results = [attempt(path, base, ours, theirs), attempt(path, base, theirs, ours)]
    if results == [None, None]:
        assert any(first.overlaps(second) for first in mine for second in other)
        return
    for text in results:
        assert load(text) == three_way(*data)
        assert text.count("\n") == text.count(ending)
        comments = [sorted(re.findall(r"a\w+ \d+", t)) for t in (text, write(three_way(*data)))]
        assert comments[0] == comments[1]
