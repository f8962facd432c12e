# Needs only Python, git and make. uv is installed into .tools on first use, and finds or downloads
# the Python of .python-version: 3.14, since ONNX Runtime has no build for 3.15.
PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
INSTALLED := .venv/.installed
IMAGE ?= seaglass
BUILDER ?= $(if $(shell command -v docker),docker,buildah)

.PHONY: install demo data services test test-stack test-image lint format wheel image \
	image-from-debian publish benchmark
.DELETE_ON_ERROR:

install: $(INSTALLED)

demo: $(INSTALLED)
	$(BIN)/seaglass demo

data: $(INSTALLED)
	$(BIN)/python scripts/make_sample.py

# Tests against real servers skip until this has been run.
services:
	scripts/install-services.sh

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/stack

test-stack: $(INSTALLED) services
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/stack

# Needs buildah, and an image that it holds.
test-image: $(INSTALLED) services
	COMPONENT_IMAGE=$(IMAGE) $(BIN)/pytest tests/stack/test_kubeflow.py

# The peers get an environment of their own. ARGS names the datasets, and any options.
benchmark: $(UV)
	UV_PROJECT_ENVIRONMENT=.tools/benchmark $(UV) sync --locked --no-default-groups --group benchmark
	.tools/benchmark/bin/python -m benchmarks $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

wheel: $(UV)
	$(UV) build --wheel

image:
	$(BUILDER) build $(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) \
		--file components/Dockerfile --tag $(IMAGE) .

# For a machine with no container engine and no image registry.
image-from-debian:
	scripts/build-image-from-debian.sh $(IMAGE)

# Without HOST it only compiles, into dist.
publish: $(INSTALLED)
	$(BIN)/python -m pipelines.publish --image $(IMAGE) $(if $(HOST),--host $(HOST)) \
		$(if $(NAMESPACE),--namespace $(NAMESPACE))

# Made once: the database keeps the password that it was created with.
infra/.env:
	umask 077 && $(PYTHON) -c 'import secrets, sys; \
		[print(f"{name}={secrets.token_hex(20)}") for name in sys.argv[1:]]' \
		POSTGRES_PASSWORD S3_ACCESS_KEY S3_SECRET_KEY >$@

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv==0.14.1

$(INSTALLED): .python-version pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --all-extras --compile-bytecode
	touch $@
