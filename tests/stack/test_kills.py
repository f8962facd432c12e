"""`kill -9` before and after each write of a promotion and of a rollback."""

import itertools
import os
import signal
from functools import partial

import pytest

from seaglass.registry.client import CHALLENGER, CHAMPION, REFERENCE, VERDICT_TAG
from tests.stack.processes import around_writes, in_forks, is_claim

pytestmark = pytest.mark.usefixtures("connected", "passing_gate")


def killed(job, when):
    """Whether the job was killed. when: asked before and after each write."""
    home = os.environ["SEAGLASS_HOME"]

    def die(request):
        if when(request):
            os.kill(os.getpid(), signal.SIGKILL)

    def doomed():
        # The next command has the same home, so it would meet any lock that was left there.
        os.environ["SEAGLASS_HOME"] = home
        with around_writes(before=die, after=die):
            return job()

    [result] = in_forks(doomed)
    assert result == -signal.SIGKILL or result.code == 0, result
    return result == -signal.SIGKILL


def nth(stage, counted=lambda request: True):
    stages = itertools.count()
    return lambda request: counted(request) and next(stages) == stage


def after_the_claim():
    return nth(1, is_claim)


def test_a_killed_promotion_leaves_a_champion_and_is_finished_by_a_repeat(models, cli):
    survivors = []
    for stage in itertools.count():
        name = models.new(champions=[1])
        models.registry.client.set_registered_model_alias(name, CHALLENGER, "2")
        promote = partial(cli, "promote", f"models:/{name}/2")
        if not killed(promote, nth(stage)):
            break
        survivors.append(models.champion(name))
        if survivors[-1] == 2:
            assert VERDICT_TAG in models.registry.version(name, 2).tags

        assert promote().code == 0
        assert models.history(name)[1:] == [("promote", 1, 2)]
        aliases = models.registry.model(name).aliases
        assert {alias: int(aliases[alias]) for alias in aliases} == {CHAMPION: 2, REFERENCE: 1}
    assert set(survivors) == {1, 2}
    assert survivors == sorted(survivors)


def test_a_killed_rollback_leaves_a_champion_and_a_repeat_goes_no_further_back(models, cli):
    survivors = []
    for stage in itertools.count():
        name = models.new(champions=[1, 2, 3])
        rollback = partial(cli, "rollback", name)
        if not killed(rollback, nth(stage)):
            break
        survivors.append(models.champion(name))

        assert rollback().code == 0
        assert models.champion(name) == 2
        assert models.history(name)[3:] == [("rollback", 3, 2)]
    assert set(survivors) == {2, 3}
    assert cli("promote", f"models:/{name}/3").code == 3


def test_the_next_candidate_faces_the_version_whose_promoter_was_killed(models, cli):
    name = models.new()
    assert killed(partial(cli, "promote", f"models:/{name}/1"), after_the_claim())

    verdict = cli("promote", f"models:/{name}/2", "--json").json

    assert verdict["champion"] == 1
    assert models.history(name) == [("promote", None, 1), ("promote", 1, 2)]
    assert int(models.registry.aliased(name, REFERENCE).version) == 1


def test_deleting_the_version_of_a_killed_promotion_is_reported_once(models, cli):
    name = models.new(champions=[1])
    assert killed(partial(cli, "promote", f"models:/{name}/2"), after_the_claim())
    models.registry.client.delete_model_version(name, "2")

    notice, reply = (cli("promote", f"models:/{name}/3", "--json") for _ in range(2))

    assert notice.code == 1
    assert "was deleted" in notice.err
    assert reply.code == 0, reply.err
    assert (reply.json["champion"], models.champion(name)) == (1, 3)
