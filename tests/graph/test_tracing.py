"""OpenTelemetry's spans and metrics. Its providers can be set only once in a process, so this runs in its own."""

import json

from support import in_new_process

APP = """
import json, sqlite3
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from memveil import Memory
from support import Agent

spans, reader, tracer = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
tracer.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(tracer)
metrics.set_meter_provider(MeterProvider([reader]))
with Memory(sys.argv[1], on_outage="skip", background=False) as memory:
    with trace.get_tracer("app").start_as_current_span("control: marmalade"):
        for text in ["I avoid gluten.", "I live in Leeds"]:
            Agent(memory).say(text, user="ottoline")
    memory.user("ottoline").consolidate()
    subject = memory._store.find("ottoline").id
    memory.user("ottoline").erase()
    sqlite3.connect(sys.argv[1] + "/keys/keys.db").execute("DROP TABLE subjects")
    Agent(memory).say("Hello", user="ottoline")
found = [json.loads(each.to_json()) for each in spans.get_finished_spans()]
print(json.dumps([found, json.loads(reader.get_metrics_data().to_json()), subject]))
"""


def test_each_step_is_traced_and_counted_with_no_text_and_no_id(folder):
    spans, measured, subject = json.loads(in_new_process(APP, folder))
    by_name = {span["name"].removeprefix("memveil."): span for span in reversed(spans)}
    steps = {"inject", "recall", "redaction", "flush", "consolidate", "erasure"}
    assert by_name.keys() == {*steps, "control: marmalade"}
    assert by_name["recall"]["parent_id"] == by_name["inject"]["context"]["span_id"]
    assert (
        by_name["consolidate"]["attributes"]["memveil.added"],
        by_name["erasure"]["attributes"]["memveil.complete"],
    ) == (2, True)
    (resource,) = measured["resource_metrics"]
    points = {
        each["name"]: each["data"]["data_points"] for scope in resource["scope_metrics"] for each in scope["metrics"]
    }
    assert {point["attributes"]["step"] for point in points["memveil.duration"]} == steps
    assert {"step": "inject"} in [point["attributes"] for point in points["memveil.outage.skipped"]]
    sent = json.dumps([spans, measured])
    assert [word for word in ["marmalade", "gluten", "Leeds", "ottoline", subject] if word in sent] == ["marmalade"]
