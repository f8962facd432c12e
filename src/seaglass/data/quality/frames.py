"""A snapshot as the tables that expectations are written against."""

from collections import Counter

import pandas as pd

from seaglass.data.items import Split
from seaglass.data.snapshot import Snapshot

IMAGE_COLUMNS = ["digest", "split", "label", "objects", "width", "height", "short_side"]
IMAGE_COLUMNS += ["brightness", "colourfulness", "sharpness"]
BOX_COLUMNS = ["digest", "split", "label", "x0", "y0", "x1", "y1", "short_side", "margin"]


def tables(snapshot: Snapshot) -> dict[str, pd.DataFrame]:
    """Each is indexed by the name under which a failing row is reported."""
    summary = snapshot.summary
    return {
        "images": _images(snapshot),
        "boxes": _boxes(snapshot),
        "classes": _classes(snapshot),
        "splits": pd.DataFrame({"images": summary.splits}),
        "listed": pd.DataFrame({"unusable": [0] * summary.images + [1] * summary.unusable}),
    }


def _images(snapshot: Snapshot) -> pd.DataFrame:
    rows = []
    for item in snapshot.items:
        image = item.image
        label = item.labels[0] if item.labels and not item.boxes else None
        sizes = (image.width, image.height, min(image.width, image.height))
        looks = (image.brightness, image.colourfulness, image.sharpness)
        rows.append((item.digest, str(item.split), label, len(item.boxes), *sizes, *looks))
    own = pd.DataFrame(rows, columns=IMAGE_COLUMNS)
    slices = pd.DataFrame([item.slices for item in snapshot.items])
    table = own.join(slices.drop(columns=IMAGE_COLUMNS, errors="ignore"))
    return table.set_axis([item.source for item in snapshot.items])


def _boxes(snapshot: Snapshot) -> pd.DataFrame:
    """margin: the distance to the nearest edge of the image."""
    rows, names = [], []
    for item in snapshot.items:
        for label, (x0, y0, x1, y1) in zip(item.labels, item.boxes, strict=False):
            margin = min(x0, y0, item.image.width - x1, item.image.height - y1)
            side = min(x1 - x0, y1 - y0)
            rows.append((item.digest, str(item.split), label, x0, y0, x1, y1, side, margin))
            names.append(f"{item.source}: {label} at {x0:.0f}, {y0:.0f}")
    return pd.DataFrame(rows, columns=BOX_COLUMNS, index=names)


def _classes(snapshot: Snapshot) -> pd.DataFrame:
    """balance: the class's count as a share of the largest class's."""
    totals = snapshot.summary.classes
    counts = Counter((label, item.split) for item in snapshot.items for label in item.labels)
    columns = {split.value: [counts[name, split] for name in totals] for split in Split}
    table = pd.DataFrame(columns | {"total": list(totals.values())}, index=list(totals))
    return table.assign(balance=table["total"] / table["total"].max())
