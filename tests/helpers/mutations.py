"""Damages the contents of a file at random, either in its bytes or in its structure."""

import copy
import json
import re

from lxml import etree

BOUNDARY_NUMBERS = [0, -1, 1, 0.5, 1e-9, 86_401, 1e9, 1e18, 1e300, -1e300, 2**70]
JSON_VALUES = [
    *BOUNDARY_NUMBERS,
    *(None, True),
    *("", "a", "1/0", "0", "\0", "../.."),
    *([], {}, [[]], [{}]),
    "x" * 5000,
]
XML_VALUES = [
    *map(str, BOUNDARY_NUMBERS),
    *("", "a", "nan", "inf"),
    *("1/0s", "-5s", "0s", "1/7s", "99999999s", "r1"),
]
BYTE_FRAGMENTS = [
    *(b"\n", b"\n\n", b" --> ", b"<u>", b"</u>", b":", b"-"),
    *(b"\0", b"\xff", b"9" * 30, b"<v "),
]
_MAX_MUTATED_ITEM_COUNT = 4  # Only the first items of a JSON list, or words would dominate.


def mutate_bytes(data, rng):
    """Return `data` with one to four spans replaced, as chosen by the generator `rng`."""
    for _ in range(rng.randint(1, 4)):
        offset = rng.randrange(len(data) + 1)
        size = rng.choice([0, 1, 1, 5, 40])
        random_bytes = rng.randbytes(size)
        repeated_span = data[offset : offset + size] * rng.choice([2, 3000])
        replacement = rng.choice([*BYTE_FRAGMENTS, b"", random_bytes, repeated_span])
        data = data[:offset] + replacement + data[offset + size :]
    return data


def mutate_json(data, rng):
    """Return the JSON `data` with one value replaced or deleted, also in embedded documents."""
    document = json.loads(data)
    container, key = rng.choice(list(_iter_json_entries(document)))
    value = container[key]
    if isinstance(value, str) and re.match(r'\{\s*"', value):
        container[key] = mutate_json(value, rng).decode()
    elif isinstance(value, str) and value.startswith("<"):
        container[key] = mutate_xml(value.encode(), rng).decode()
    elif rng.random() < 0.2:
        del container[key]
    elif isinstance(value, int | float):
        container[key] = rng.choice(BOUNDARY_NUMBERS)
    else:
        container[key] = rng.choice(JSON_VALUES)
    return json.dumps(document).encode()


def mutate_xml(data, rng):
    """Return the XML `data` with one or two elements, attributes or texts changed."""
    root = etree.fromstring(data)
    for _ in range(rng.randint(1, 2)):
        elements = list(root.iter("*"))
        element = rng.choice(elements)
        other_element = rng.choice(elements)
        selector = rng.random()
        if selector < 0.15 and element is not root:
            element.getparent().remove(element)
        elif selector < 0.3:
            element.append(copy.deepcopy(other_element))
        elif selector < 0.4 and element.attrib:
            del element.attrib[rng.choice(element.keys())]
        elif element.attrib:
            element.set(rng.choice([*element.keys(), "lane"]), rng.choice(XML_VALUES))
        else:
            element.text = rng.choice(XML_VALUES)
    return etree.tostring(root)


def _iter_json_entries(container):
    """Yield the container and the key or index of each value under `container`."""
    if isinstance(container, dict):
        keys = list(container)
    else:
        keys = range(min(len(container), _MAX_MUTATED_ITEM_COUNT))
    for key in keys:
        yield container, key
        if isinstance(container[key], dict | list):
            yield from _iter_json_entries(container[key])
