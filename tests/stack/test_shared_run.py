"""The main job with its registry on a server and its store on S3."""

import os
from pathlib import Path

import boto3
import pytest
from mlflow.artifacts import download_artifacts

from seaglass.registry.client import CHALLENGER, CHAMPION, REFERENCE
from tests.services import SECRET_KEY
from tests.stack.processes import PASSWORD, TRAINED_NAME, TRAINING, seaglass

pytestmark = pytest.mark.usefixtures("connected")


def aliases(registry):
    found = registry.client.get_registered_model(TRAINED_NAME).aliases
    return {alias: int(version) for alias, version in found.items()}


def stored_objects():
    bucket = os.environ["SEAGLASS_STORE"].split("/")[2]
    return list(boto3.Session().resource("s3").Bucket(bucket).objects.all())


def test_a_run_leaves_a_challenger_that_another_machine_reuses_and_promotes(
    first_run, registry, scenes, cli, tmp_path, monkeypatch
):
    assert first_run.json["decision"] == "promoted"
    assert not first_run.json["verdict"]["applied"]
    assert aliases(registry) == {CHALLENGER: 1}

    monkeypatch.setenv("SEAGLASS_HOME", str(tmp_path / "second"))
    again = seaglass("run", scenes, *TRAINING, "--name", TRAINED_NAME, "--json")
    assert again.code == 0, again.err
    cached = {step["name"] for step in again.json["steps"] if step["cached"]}
    assert cached >= {"train", "evaluate", "register"}
    for key in ("run_id", "model", "metrics"):
        assert again.json[key] == first_run.json[key]
    assert aliases(registry) == {CHALLENGER: 1}

    monkeypatch.setenv("SEAGLASS_HOME", str(tmp_path / "third"))
    promotion = cli("promote", f"models:/{TRAINED_NAME}@challenger", "--json")
    assert (promotion.code, promotion.json["applied"]) == (0, True)
    assert aliases(registry) == {CHAMPION: 1, REFERENCE: 1}


def test_no_secret_reaches_the_output_the_registry_or_the_store(first_run, registry, cli, tmp_path):
    run_id = first_run.json["run_id"]
    replies = [first_run, cli("status"), cli("status", "--json"), cli("ui")]
    assert [reply.code for reply in replies] == [0] * len(replies)
    records = [
        registry.client.get_run(run_id),
        registry.model(TRAINED_NAME),
        registry.version(TRAINED_NAME, 1),
    ]
    contents = {"output": repr(replies).encode()}
    contents |= {type(record).__name__: str(record.to_proto()).encode() for record in records}
    artifacts = Path(download_artifacts(run_id=run_id, dst_path=str(tmp_path)))
    contents |= {str(path): path.read_bytes() for path in artifacts.rglob("*") if path.is_file()}
    contents |= {entry.key: entry.get()["Body"].read() for entry in stored_objects()}

    assert (artifacts / "model" / "MLmodel").is_file()
    for secret in (PASSWORD, SECRET_KEY):
        assert [place for place in contents if secret.encode() in contents[place]] == []


def test_gc_on_s3_frees_only_what_is_old_and_needed_by_no_version(
    models, registry, cli, monkeypatch
):
    name = models.new(champions=[1])
    stray = registry.workspace.store.output("trainings", "0" * 32, lambda folder: None)
    stray_key = stray.uri.split("/", 3)[3] + ".tar"
    before = {entry.key for entry in stored_objects()}
    assert stray_key in before

    assert cli("gc").code == 0
    assert {entry.key for entry in stored_objects()} == before

    monkeypatch.setattr("seaglass.flows.clean_up.SHARED_STORE_GRACE_SECONDS", -60)
    assert cli("gc").code == 0
    after = {entry.key for entry in stored_objects()}
    assert stray_key not in after
    assert any("/trainings/" in key for key in after)
    # gc has emptied the local cache too, so the gate reads every test image from the bucket.
    verdict = cli("promote", f"models:/{name}/2", "--dry-run", "--json").json
    [headline] = [check for check in verdict["checks"] if check["name"] == "headline"]
    assert headline["rows"][0]["difference"] == 0
