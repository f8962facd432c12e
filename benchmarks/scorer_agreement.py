"""A detector's AP on a dataset's test split, by Seaglass's scorer and by pycocotools."""

import argparse

from seaglass.data.items import Split
from seaglass.data.snapshot import Snapshot
from seaglass.evaluation.predictions import predict_suite
from seaglass.evaluation.suite import Suite
from seaglass.registry.client import SNAPSHOT_TAG
from seaglass.registry.references import find_version
from seaglass.tasks.detect.scoring import BoxTally
from seaglass.tasks.task import Vocabulary
from seaglass.workspace import Workspace
from tests.coco_reference import coco_statistics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a registered detector, such as models:/NAME@champion")
    workspace = Workspace.from_environment()
    registry, version = find_version(parser.parse_args().model, workspace)
    store, bundle = workspace.store, registry.bundle(version)
    items = Snapshot.read(store.open(version.tags[SNAPSHOT_TAG])).split(Split.TEST)
    outputs = predict_suite(store, bundle, Suite.of(items, [], seed=0))

    classes = bundle.spec.classes
    tally = BoxTally(outputs, items, Vocabulary(classes, classes))
    metrics, slices = tally.metrics(None), tally.slices(tally.equal_weights)
    ours = {name: metrics[name] for name in ("ap50_95", "ap50")}
    ours |= {name: own.values.item() for name, own in slices.items() if name.startswith("size/")}
    for name, theirs in zip(ours, coco_statistics(outputs, items, classes), strict=True):
        print(f"{name}: {ours[name]:.9f}, pycocotools {theirs:.9f}")


if __name__ == "__main__":
    main()
