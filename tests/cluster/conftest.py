"""A stand-in for the Kubeflow Pipelines API on loopback, which the real client talks to."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest


class Api:
    """things: by collection, oldest first. states: what successive polls of a run answer."""

    def __init__(self):
        self.things = defaultdict(list)
        self.states = ["SUCCEEDED"]
        self.tokens = set()
        self.on_run = lambda run: None

    def add(self, collection, **fields):
        own = self.things[collection]
        own.append(fields | {f"{collection[:-1]}_id": f"{collection}-{len(own)}"})
        return own[-1]

    def answer(self, method, path, query, body):
        match method, path.replace("recurringruns", "recurring_runs").split("/")[3:]:
            case "GET", ["healthz"]:
                return {"multi_user": False}
            case "POST", ["pipelines", "upload"]:
                pipeline = self.add("pipelines", display_name=query["name"])
                self.answer(
                    method,
                    f"{path}_version",
                    {**query, "pipelineid": pipeline["pipeline_id"]},
                    body,
                )
                return pipeline
            case "POST", ["pipelines", "upload_version"]:
                fields = {"display_name": query["name"], "pipeline_id": query["pipelineid"]}
                return self.add("pipeline_versions", **fields, description=body.decode())
            case "GET", ["pipelines", pipeline, "versions"]:
                assert query["sort_by"] == "created_at desc"
                versions = reversed(self.things["pipeline_versions"])
                return {"pipeline_versions": [v for v in versions if v["pipeline_id"] == pipeline]}
            case "GET", ["runs", run]:
                return {"run_id": run, "state": self.states.pop(0)}
            case "GET", [collection]:
                [wanted] = json.loads(query["filter"])["predicates"]
                things = self.things[collection]
                found = [own for own in things if own["display_name"] == wanted["stringValue"]]
                return {collection.replace("_runs", "Runs"): found} if found else {}
            case "POST", [collection]:
                made = self.add(collection, **json.loads(body))
                if collection == "runs":
                    self.on_run(made)
                return made
            case "DELETE", ["recurring_runs", run]:
                kept = [
                    own for own in self.things["recurring_runs"] if own["recurring_run_id"] != run
                ]
                self.things["recurring_runs"] = kept
                return {}
        raise AssertionError(f"{method} {path}")


@pytest.fixture
def kubeflow(monkeypatch):
    api = Api()

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            api.tokens.add(self.headers.get("Authorization"))
            answer = api.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
            self.send_response(503 if answer.get("state") == "away" else 200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        do_GET = do_POST = do_DELETE = reply  # noqa: N815

        def log_message(self, *_):
            pass

    monkeypatch.setattr("seaglass.cluster.kubeflow.POLL_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        api.url = f"http://127.0.0.1:{server.server_port}"
        yield api
        server.shutdown()
