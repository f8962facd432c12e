"""The findings of validation, as JSON and as one self-contained HTML page."""

from collections import Counter

from seaglass.data.findings import Finding
from seaglass.data.images import decode, shrink
from seaglass.data.items import StoredImage
from seaglass.data.shards import read_stored, stored_images
from seaglass.data.snapshot import Snapshot
from seaglass.formats import Document
from seaglass.pages.rendering import image_uri, render_page
from seaglass.store import Store
from seaglass.threads import map_ahead

THUMBNAIL_SIDE = 240
PICTURED_EXAMPLES = 20
"""Of each finding. The rest are only named, which bounds the size of the page."""


class Report(Document, frozen=True):
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


def render(store: Store, snapshot: Snapshot, report: Report) -> str:
    pictured = [shown for own in report.findings for shown in own.images[:PICTURED_EXAMPLES]]
    wanted = list({digest for shown in pictured for digest in shown})
    images = stored_images(store) if wanted else {}
    thumbnails = map_ahead(lambda digest: _thumbnail(store, images[digest]), wanted)
    return render_page(
        "data/quality/report.html",
        summary=snapshot.summary,
        counts=Counter((label, item.split) for item in snapshot.items for label in item.labels),
        passed=report.passed,
        findings=sorted(report.findings, key=lambda finding: finding.severity != "error"),
        pictured=PICTURED_EXAMPLES,
        thumbnails=dict(zip(wanted, thumbnails, strict=True)),
    )


def _thumbnail(store: Store, image: StoredImage) -> str:
    pixels = decode(
        read_stored(store, image), at_least=(THUMBNAIL_SIDE // 2, THUMBNAIL_SIDE)
    ).pixels
    return image_uri(shrink(pixels, THUMBNAIL_SIDE))
