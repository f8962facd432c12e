"""Degrade: fix which degradations each test image is scored under. No pixels are stored."""

from pathlib import Path

from seaglass.data.items import Split
from seaglass.data.snapshot import Snapshot
from seaglass.degrade.config import DegradeConfig
from seaglass.degrade.suite import View
from seaglass.digests import code_digest, digest_of
from seaglass.evaluation.suite import Suite
from seaglass.formats import Document
from seaglass.steps.results import Stored
from seaglass.store import Store

PLAN_FILE = "suite.json"


class _Plan(Document, frozen=True):
    seed: int
    views: list[View]


def degrade(store: Store, snapshot: Stored, config: DegradeConfig) -> Stored:
    items = Snapshot.read(store.open(snapshot.uri)).split(Split.TEST)

    def produce(folder: Path) -> None:
        views = [case.view for case in Suite.plan(items, config).cases if case.view]
        _Plan(seed=config.seed, views=views).write(folder / PLAN_FILE)

    key = digest_of([item.digest for item in items], config, code_digest(__name__))
    return Stored.of(store.output("suites", key, produce))


def read_suite(store: Store, snapshot: Snapshot, suite: Stored) -> Suite:
    plan = _Plan.read(store.open(suite.uri) / PLAN_FILE)
    return Suite.of(snapshot.split(Split.TEST), plan.views, plan.seed)
