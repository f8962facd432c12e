"""`seaglass check` at two sizes, after 1% more images, on planted copies, and beside cleanvision.

Give it a folder of real photos. The large sets are mosaics of them, so that no two are alike.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from seaglass.data.ledger import Ledger
from seaglass.data.snapshot import Snapshot
from seaglass.store import Store

PEER = "import sys; from cleanvision import Imagelab; Imagelab(sys.argv[1]).find_issues()"
PLANTED = 200
COPIES = {
    "half size": (lambda image: ImageOps.scale(image, 0.5), 75),
    "three quarters": (lambda image: ImageOps.scale(image, 0.75), 75),
    "double size": (lambda image: ImageOps.scale(image, 2), 75),
    "JPEG quality 30": (lambda image: image, 30),
    "flipped": (ImageOps.mirror, 75),
    "flipped, three quarters, quality 60": (
        lambda image: ImageOps.scale(ImageOps.mirror(image), 0.75),
        60,
    ),
}


def timed(command, **environment):
    """Seconds, peak memory in MB and standard output."""
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024, output


def check(data, home):
    command = [sys.executable, "-m", "seaglass", "check", str(data), "--json"]
    seconds, megabytes, output = timed(
        command, SEAGLASS_HOME=str(home), SEAGLASS_STORE="", MLFLOW_TRACKING_URI=""
    )
    return seconds, megabytes, json.loads(output)


def latest_snapshot(home):
    return Snapshot.read(max((home / "store" / "snapshots").iterdir(), key=os.path.getmtime))


def write_mosaics(tiles, folder, numbers):
    for number in numbers:
        chosen = [
            tiles[index] for index in np.random.default_rng(number).integers(len(tiles), size=4)
        ]
        path = folder / f"class{number % 5}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.vstack([np.hstack(chosen[:2]), np.hstack(chosen[2:])])).save(path)


def scaling(photos, scratch):
    tiles = [np.asarray(Image.open(path).convert("RGB").resize((105, 70))) for path in photos]
    data, written = scratch / "mosaics", 0
    for count in (5000, 50_000):
        write_mosaics(tiles, data, range(written, count))
        written, home = count, scratch / f"home{count}"
        seconds, megabytes, _ = check(data, home)
        print(f"{count} images: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)

    before, indexes = latest_snapshot(home), set(home.glob("store/images/*.parquet"))
    Ledger(Store(home / "store"), "ship-classifier").record(before.items)  # As `run` would.
    write_mosaics(tiles, data, range(written, written + written // 100))
    seconds, _, _ = check(data, home)
    after = {item.digest: item for item in latest_snapshot(home).items}
    shards = {path.stem for path in set(home.glob("store/images/*.parquet")) - indexes}
    stored = sum(item.image.shard in shards for item in after.values())
    moved = sum(
        item.digest not in after or after[item.digest].split != item.split for item in before.items
    )
    print(f"1% more: {seconds:.1f} s, {stored} images decoded, {moved} old ones moved or dropped")


def planted(photos, scratch):
    data = scratch / "planted"
    (data / "original").mkdir(parents=True)
    (data / "copy").mkdir()
    chosen = np.random.default_rng(0).permutation(len(photos))
    pairs = {name: [] for name in COPIES}
    for number, index in enumerate(chosen[: PLANTED * len(COPIES)]):
        name = list(COPIES)[number % len(COPIES)]
        change, quality = COPIES[name]
        shutil.copyfile(photos[index], data / "original" / f"{number}.jpg")
        change(Image.open(photos[index]).convert("RGB")).save(
            data / "copy" / f"{number}.jpg", quality=quality
        )
        pairs[name].append(number)
    check(data, scratch / "planted-home")
    groups = {item.source: item.group for item in latest_snapshot(scratch / "planted-home").items}
    for name, numbers in pairs.items():
        # An exact copy is merged, and so is absent.
        sides = [
            {groups.get(f"{side}/{own}.jpg") for side in ("original", "copy")} - {None}
            for own in numbers
        ]
        print(f"{name}: {sum(len(own) == 1 for own in sides)} of {len(numbers)} found")


def beside_peer(folder, scratch, repeats):
    seconds = {"seaglass check": [], "cleanvision": []}
    for repeat in range(repeats):
        seconds["seaglass check"].append(check(folder, scratch / f"peer{repeat}")[0])
        seconds["cleanvision"].append(timed([sys.executable, "-c", PEER, str(folder)])[0])
    for name, own in seconds.items():
        print(f"{name}: {statistics.median(own):.1f} s ({min(own):.1f} to {max(own):.1f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scaling", "planted", "peer"])
    parser.add_argument("data", type=Path, help="a labelled dataset of JPEG files")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    photos = sorted(arguments.data.rglob("*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "peer":
            beside_peer(arguments.data, Path(scratch), arguments.repeats)
        else:
            {"scaling": scaling, "planted": planted}[arguments.part](photos, Path(scratch))


if __name__ == "__main__":
    main()
