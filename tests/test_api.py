import inspect

import seaglass


def test_the_signature_of_run_can_be_inspected():
    assert "promote" in inspect.signature(seaglass.run).parameters
