"""OpenTelemetry spans and metrics. They go only where the app's own SDK sends them, and hold no text and no id."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.metrics import Histogram
    from opentelemetry.trace import Tracer

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


@contextmanager
def observed(step: str) -> Iterator[dict[str, int]]:
    """Time a step. The counts that the block puts in the dict become attributes of its span."""
    from opentelemetry.trace import StatusCode

    (tracer, durations), began = _instruments(), time.perf_counter()
    counts, about = dict[str, int](), {"step": step}
    # An exception's message may hold text, so only its class is named.
    with tracer.start_as_current_span(f"memveil.{step}", record_exception=False, set_status_on_exception=False) as span:
        try:
            yield counts
        except Exception as error:
            about["error.type"] = type(error).__name__
            span.set_attribute("error.type", about["error.type"])
            span.set_status(StatusCode.ERROR)
            raise
        finally:
            span.set_attributes({f"memveil.{name}": count for name, count in counts.items()})
            durations.record(time.perf_counter() - began, about)


@cache
def _instruments() -> tuple["Tracer", "Histogram"]:
    from opentelemetry import metrics, trace

    meter = metrics.get_meter("memveil")
    durations = meter.create_histogram("memveil.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS)
    return trace.get_tracer("memveil"), durations
