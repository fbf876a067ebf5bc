"""A fitted model, as if it had come from a file with a given outcome."""

from functools import cache

import kernet_core as kc
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.origin import Origin
from kernet_core.storage.context import with_context
from kernet_core.workflow.predict import predict

STATUS = OutcomeDefinition(("days",), "status", ("Dead",), id="patient", unit="days")
DATES = OutcomeDefinition(start="joined", end=("left",), unit="days")


@cache
def grouped(model):
    return kc.superclusters(model, 3)


def predicted(model, source, outcome=STATUS, censored=(), **options):
    model = with_context(grouped(model).model, origin=Origin(outcome, censored_values=censored))
    return predict(kc.superclusters(model), source, {"at": (30, 365)} | options)


def forecasts(model, source, **options):
    return predicted(model, source, **options).forecasts
