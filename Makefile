PYTHON ?= python3
BIN := .venv/bin
DATA ?=
SEEDS ?= 1 2 3
STUDIO := .venv/label-studio

.PHONY: demo test seeds lint lowest bench reference label-studio

demo: .venv/.core
	$(BIN)/labelsim run feedback-prevalence --out results/demo

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

seeds: .venv/.dev
	for seed in $(SEEDS); do \
	  TEST_SEED=$$seed PYTHONPATH=$(CURDIR)/tests/reseed \
	  $(BIN)/pytest -n 2 --dist loadfile --hypothesis-seed $$seed || exit; \
	done

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lowest: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct '.[dev,cluster]'
	.venv/lowest/bin/pytest -n 2 --dist loadfile -k 'not cnn' --ignore tests/test_docs.py

bench: .venv/.bench
	$(BIN)/python benchmarks/record.py --all $(if $(DATA),--data $(DATA))

reference: .venv/.core
	$(BIN)/python docs/make_reference.py
	$(BIN)/python benchmarks/record.py --page

label-studio: $(STUDIO)/.installed
	LABEL_STUDIO_PROGRAM=$(CURDIR)/$(STUDIO)/server/bin/label-studio \
	$(STUDIO)/client/bin/pytest -s tests/next/test_label_studio.py

# The server pins many libraries, so it shares an environment with nothing.
$(STUDIO)/.installed: pyproject.toml
	$(PYTHON) -m venv $(STUDIO)/server
	$(PYTHON) -m venv $(STUDIO)/client
	$(STUDIO)/server/bin/pip install --quiet 'label-studio==1.23.*'
	$(STUDIO)/client/bin/pip install --quiet -e . 'label-studio-sdk==2.*' hypothesis pytest
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[dev,cnn,cluster]'
	touch $@

.venv/.bench: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[bench,cnn]'
	touch $@
