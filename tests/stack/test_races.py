"""Separate processes that change one model at the same moment."""

import uuid
from functools import partial

import pytest

from seaglass.gate.verdict import Check, Result
from seaglass.registry.client import CHALLENGER, REFERENCE
from seaglass.registry.journal import Journal, Move
from tests.stack.processes import (
    FORK,
    PATIENCE_SECONDS,
    TRAINING,
    around_writes,
    in_forks,
    is_claim,
    moves_alias,
)

pytestmark = pytest.mark.usefixtures("connected")

RACES = 20


def collide(*jobs, at=is_claim):
    """Hold each job at its first such write until all have got there, or fail."""
    barrier = FORK.Barrier(len(jobs), timeout=PATIENCE_SECONDS)

    def held(job):
        met = []

        def meet(request):
            if at(request) and not met:
                met.append(barrier.wait())

        with around_writes(before=meet):
            result = job()
        assert met, f"There was no collision: {result}"
        return result

    return in_forks(*(partial(held, job) for job in jobs))


def promoter(cli, name, version):
    return partial(cli, "promote", f"models:/{name}/{version}", "--json")


@pytest.fixture
def gate_that_only_version_1_loses(monkeypatch):
    def checks(registry, candidate, verdict, tolerant):
        result = Result.PASSED if verdict.champion in (None, 1) else Result.FAILED
        return [Check(name="headline", result=result, reason=f"Against {verdict.champion}.")]

    monkeypatch.setattr("seaglass.steps.promote._run_checks", checks)


@pytest.mark.usefixtures("gate_that_only_version_1_loses")
@pytest.mark.parametrize("champion", [1, None])
def test_of_two_promoters_one_wins_and_the_other_faces_the_winner(models, cli, champion):
    for _ in range(RACES if champion else RACES // 4):
        earlier = [("promote", None, 1)] if champion else []
        name = models.new(champions=[1] if champion else [])

        replies = collide(promoter(cli, name, 2), promoter(cli, name, 3))

        assert sorted(reply.code for reply in replies) == [0, 3], replies
        won, lost = (reply.json for reply in sorted(replies, key=lambda reply: reply.code))
        winner = won["candidate"]
        assert (won["applied"], won["champion"]) == (True, champion)
        assert (lost["applied"], lost["champion"]) == (False, winner)
        assert models.champion(name) == winner
        assert models.history(name) == [*earlier, ("promote", champion, winner)]
        assert int(models.registry.aliased(name, REFERENCE).version) == (champion or winner)


@pytest.mark.usefixtures("gate_that_only_version_1_loses")
def test_mlflows_asynchronous_logging_does_not_let_both_win(models, cli, monkeypatch):
    name = models.new(champions=[1])
    monkeypatch.setenv("MLFLOW_ENABLE_ASYNC_LOGGING", "true")
    replies = collide(promoter(cli, name, 2), promoter(cli, name, 3))
    assert sorted(reply.code for reply in replies) == [0, 3], replies


@pytest.mark.usefixtures("gate_that_only_version_1_loses")
def test_two_first_challengers_both_get_their_verdict(models, cli):
    for _ in range(RACES // 4):
        name = models.new(champions=[2])
        replies = collide(promoter(cli, name, 1), promoter(cli, name, 3), at=moves_alias)
        assert [reply.code for reply in replies] == [3, 3], replies
        assert int(models.registry.aliased(name, CHALLENGER).version) in (1, 3)


@pytest.mark.usefixtures("passing_gate")
def test_two_promoters_of_one_version_make_one_move(models, cli):
    name = models.new(champions=[1])
    replies = collide(promoter(cli, name, 2), promoter(cli, name, 2))
    assert sorted(reply.json["decision"] for reply in replies) == ["promoted", "unchanged"]
    assert models.history(name)[1:] == [("promote", 1, 2)]


@pytest.mark.usefixtures("passing_gate")
def test_a_promotion_and_a_rollback_never_both_replace_one_champion(models, cli):
    for _ in range(RACES // 4):
        name = models.new(champions=[1, 2])

        promotion, rollback = collide(promoter(cli, name, 3), partial(cli, "rollback", name))

        assert promotion.code == 0, promotion
        assert models.champion(name) == 3
        if rollback.code == 0:
            assert promotion.json["champion"] == 1
            assert models.history(name)[2:] == [("rollback", 2, 1), ("promote", 1, 3)]
        else:
            assert "has just changed" in rollback.err
            assert models.history(name)[2:] == [("promote", 2, 3)]


def test_two_rollbacks_go_back_one_version(models, cli):
    name = models.new(champions=[1, 2, 3])
    rollback = partial(cli, "rollback", name, "--json")
    replies = collide(rollback, rollback)
    assert sorted(reply.json["decision"] for reply in replies) == ["rolled_back", "unchanged"]
    assert models.history(name)[3:] == [("rollback", 3, 2)]


def test_a_promoter_that_stalls_after_its_claim_does_not_undo_a_rollback(models, cli):
    name = models.new(champions=[1])
    journal = Journal(models.registry, name)
    rollbacks = []

    def stall(request):
        if moves_alias(request) and not rollbacks:
            rollbacks.append("started")
            rollbacks.append(cli("rollback", name).code)

    with around_writes(before=stall):
        journal.move(journal.read(), Move(action="promote", previous=1, version=2, reason=""))

    assert rollbacks == ["started", 0]
    assert models.champion(name) == 1
    assert models.history(name)[1:] == [("promote", 1, 2), ("rollback", 2, 1)]


@pytest.mark.usefixtures("first_run", "passing_gate")
def test_two_first_registrations_of_a_name_share_one_model(models, scenes, cli):
    name = f"model-{uuid.uuid4().hex[:8]}"
    run = partial(cli, "run", scenes, *TRAINING, "--name", name, "--promote", "--json")

    replies = collide(run, run, at=lambda request: "registered-models/create" in request.url)

    assert [reply.code for reply in replies] == [0, 0], replies
    promoted = [reply.json["verdict"] for reply in replies if reply.json["verdict"]["applied"]]
    moves = [(previous, version) for _, previous, version in models.history(name)]
    assert set(moves) == {(verdict["champion"], verdict["candidate"]) for verdict in promoted}
    assert [previous for previous, _ in moves] == [None, *(version for _, version in moves[:-1])]
    assert models.champion(name) == moves[-1][1]
