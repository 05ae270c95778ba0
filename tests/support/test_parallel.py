"""Tests of the helpers that run work on other threads."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tightcut.support.parallel import PrefetchIterator, get_cpu_count, map_in_threads


def test_map_in_threads_keeps_order_and_limits_read_ahead():
    consumed_items = []

    def generate_items():
        for item in range(50):
            consumed_items.append(item)
            yield item

    def delay_item(item):
        time.sleep(0.002 * (item % 3))
        return item

    results = map_in_threads(delay_item, generate_items(), worker_count=3, max_pending=4)
    assert next(results) == 0
    assert len(consumed_items) <= 5
    assert list(results) == list(range(1, 50))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_get_cpu_count_with_restricted_affinity_counts_only_allowed_cpus():
    allowed_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed_cpus)])
    try:
        assert get_cpu_count() == 1
    finally:
        os.sched_setaffinity(0, allowed_cpus)


def test_prefetch_iterator_with_failing_generator_yields_items_then_raises():
    def generate_items():
        yield from range(5)
        raise ZeroDivisionError

    received_items = []
    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        for item in PrefetchIterator(pool, generate_items(), 2):
            received_items.append(item)
    assert received_items == list(range(5))


def test_prefetch_iterator_close_stops_endless_generator():
    counter = count()
    with ThreadPoolExecutor(1) as pool:
        items = PrefetchIterator(pool, (item for item in counter), 2)
        assert next(iter(items)) == 0
        items.close()
    assert next(counter) <= 3
