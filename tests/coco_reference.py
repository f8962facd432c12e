"""Detection scores according to pycocotools."""

import contextlib
import io

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def coco_statistics(outputs, items, classes):
    """AP50:95, AP50, and AP50:95 on small, medium and large objects; -1 where undefined."""
    truths, detections = [], []
    for number, (item, output) in enumerate(zip(items, outputs, strict=True)):
        for label, (x0, y0, x1, y1), crowd in zip(item.labels, item.boxes, item.crowd, strict=True):
            truths.append(
                {
                    "id": len(truths) + 1,
                    "image_id": number,
                    "category_id": classes.index(label),
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": (x1 - x0) * (y1 - y0),
                    "iscrowd": int(crowd),
                }
            )
        width, height = item.image.width, item.image.height
        for x0, y0, x1, y1, score, label in output.tolist():
            box = [x0 * width, y0 * height, (x1 - x0) * width, (y1 - y0) * height]
            detections.append(
                {"image_id": number, "category_id": int(label), "bbox": box, "score": score}
            )

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": number} for number in range(len(items))],
            "categories": [{"id": number} for number in range(len(classes))],
            "annotations": truths,
        }
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(detections), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[[0, 1, 3, 4, 5]].tolist()
