"""A made-up ablation with every kind of row."""

from seaglass.ablation.table import Cost, Difference, Row, Table
from seaglass.degrade.kinds import SEVERITIES, Kind

HOSTILE = ("<script>alert(1)</script>", "=SUM(A1)", "$a$", "貨物船", '"><img src=x>')


def row(name, gain, latency=10.0, half_width=0.02, **fields):
    """gain: over the reference, which is the row that has None."""
    clean, degraded = 0.8 + (gain or 0), 0.6 + (gain or 0)
    differences = {}
    if gain is not None:
        bounds = (gain - half_width, gain + half_width) if half_width else (None, None)
        difference = Difference(value=gain, lower=bounds[0], upper=bounds[1])
        differences = dict.fromkeys(("clean", "degraded", "headline"), difference)
    slices = {f"severity/{level}": clean - level / 15 for level in SEVERITIES}
    slices |= {f"degradation/{kind}": degraded + (at - 4) / 50 for at, kind in enumerate(Kind)}
    defaults = {
        "settings": {} if gain is None else {"model.dgu": False, "model.baseline": name},
        "paper": {},
        "notes": [],
        "seeds": 1,
        "clean": clean,
        "degraded": degraded,
        "headline": (clean + degraded) / 2,
        "differences": differences,
        "slices": slices,
        "cost": Cost(parameters=1_234_567, gflops=0.5, latency_ms=latency, memory_mb=40),
    }
    return Row(name=name, reference=gain is None, **defaults | fields)


def failed(name, error, reference=False):
    return Row(name=name, settings={}, reference=reference, paper={}, notes=[], error=error)


def table(*rows, synthetic=True):
    return Table(
        suite="fusion",
        title="Table 7: the parts of the fusion module",
        model="harbour",
        task="classify",
        score="mean per-class accuracy",
        synthetic=synthetic,
        data_digest="0" * 64,
        images=240,
        steps=300,
        batch_size=16,
        shape=(96, 128),
        rows=list(rows),
    )


def hostile_table():
    return table(
        row("Full model", None, paper={"accuracy": 93.12}, metrics={"psnr": 27.31, "ssim": 0.874}),
        row(HOSTILE[0], 0.05, 14, paper={"accuracy": 90.4}, notes=[HOSTILE[4]]),
        row(HOSTILE[1], -0.08, 4, metrics={"psnr": None, "ssim": None}),
        row(HOSTILE[2], 0.01, 8),
        row(HOSTILE[3], -0.03, 6, half_width=None, slices={"degradation/fog": None}, cost=None),
        failed("Too large", f"Out of memory in {HOSTILE[0]}"),
    )
