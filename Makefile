PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The benchmark data: pools/, refine/ and chains/.
DATA ?= ../shared/data

# Images are $(REGISTRY)/foldkiln-NAME:$(TAG). The base needs apt, and Python 3.11 or newer from it.
REGISTRY ?= localhost
TAG ?= $(shell sed -n 's/^appVersion: //p' charts/foldkiln/Chart.yaml)
BASE ?= debian:bookworm-slim
IMAGES ?= services minio simulation-cpu training-cpu simulation training
BUILD_FLAGS ?=

.PHONY: example test test-cluster lint proto bench dataset images push

example: $(VENV)/installed
	$(BIN)/foldkiln rank examples/villin/models -o results/ranking --effort 0.25
	$(BIN)/foldkiln refine results/ranking/best.pdb -o results/refined --effort 0.1
	$(BIN)/foldkiln compare results/ranking/best.pdb results/refined/refined_1.pdb --native examples/villin/native.pdb

test: $(VENV)/installed-dev
	$(BIN)/pytest

test-cluster: $(VENV)/installed-dev
	$(BIN)/pytest tests/cluster -x -v

images:
	for image in $(IMAGES); do \
		case $$image in simulation|training) device=cuda;; *) device=cpu;; esac; \
		docker build $(BUILD_FLAGS) --file images/Dockerfile --target $${image%-cpu} \
			--build-arg BASE=$(BASE) --build-arg DEVICE=$$device --tag $(REGISTRY)/foldkiln-$$image:$(TAG) . || exit; \
	done

push:
	@test "$(REGISTRY)" != localhost || { echo "Name your registry: make images push REGISTRY=HOST/PATH"; exit 2; }
	for image in $(IMAGES); do docker push $(REGISTRY)/foldkiln-$$image:$(TAG) || exit; done

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: $(VENV)/installed-dev
	$(BIN)/python proto/generate.py services

bench: $(VENV)/installed-dev
	$(BIN)/python benchmarks/md_speed.py $(DATA)

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed

# After a dataset campaign into results/dataset: keep its files as datasets/refinement/TARGET.JOB.parquet.
dataset:
	mkdir -p datasets/refinement
	cd results/dataset && for job in */*/dataset.parquet; do \
		cp "$$job" "../../datasets/refinement/$$(dirname "$$job" | tr / .).parquet"; done
