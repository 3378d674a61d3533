"""Hypothesis with the same examples every time. PATHSEG_EXAMPLES multiplies their number."""

import os

from hypothesis import HealthCheck, settings


def seeded(count):
    return settings(
        max_examples=count * int(os.environ.get("PATHSEG_EXAMPLES", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        # Each example writes over the files of the one before.
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )
