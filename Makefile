# Each target sets up what it needs. ARGS passes options on: make train ARGS="--seed 1"
PYTHON ?= python3
PIP_INSTALL = -m pip install --quiet --no-compile --constraint constraints.txt
# The installs skip compiling, so each module must be compiled, and kept, at its first import.
unexport PYTHONDONTWRITEBYTECODE
WITH_IMITATION = --constraint constraints-imitation.txt
# One thread each, since the tests run side by side.
PYTEST = -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal
test test-long test-newest test-long-newest test-lowest: export OMP_NUM_THREADS = 1
COMPILE = -c "import multiwoz_gym; [multiwoz_gym.MultiWOZVectorEnv(world=w) for w in (None, 'generated:0')]"

.PHONY: train test test-long test-newest test-long-newest test-lowest lint docs benchmark notebooks

train: .venv/has-train
	.venv/bin/multiwoz-gym train $(ARGS)

test: .venv/has-all
	.venv/bin/python $(COMPILE)
	.venv/bin/python $(PYTEST) $(ARGS)

test-long: .venv/has-all test-long-newest test-lowest
	.venv/bin/python $(PYTEST) -m long $(ARGS)

# imitation holds Gymnasium at 0.29, so Gymnasium 1.x has an environment of its own.
test-newest: .venv-newest/has-all
	.venv-newest/bin/python $(PYTEST) $(NEWEST_TESTS) $(ARGS)

test-long-newest: .venv-newest/has-all
	.venv-newest/bin/python $(PYTEST) -m long -k ray $(ARGS)

NEWEST_TESTS = tests/environment/test_env.py tests/environment/test_vector.py \
	$(addprefix tests/agents/,test_vec_env.py zoo language learning loading settings training) \
	tests/environment/test_wrappers.py tests/agents/end_to_end/test_end_to_end_runs.py \
	tests/environment/text/test_text_env.py \
	$(addprefix tests/agents/text_agents/,test_language_models.py test_serving.py)

# The base installation, with each dependency at the lowest version that pyproject.toml allows.
# Gymnasium 1.0 gets a turn too, since its vector API is neither that of 0.29 nor that of 1.1.
test-lowest: .venv-lowest/has-all
	.venv-lowest/bin/python -m pytest tests/environment tests/agents/cli $(ARGS)
	PYTHONPATH=.venv-lowest/gymnasium-1.0 .venv-lowest/bin/python -m pytest \
		tests/environment/test_env.py tests/environment/test_vector.py $(ARGS)

LOWEST = import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
	print(*(each.replace('>=', '==') for each in project['dependencies']), sep='\n')

lint: .venv/has-all
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# The pages link to files all over the repository, so the site is built from a view of it.
docs: .venv/has-all
	mkdir -p build/pages
	ln -sf $(addprefix ../../,$(IN_THE_SITE)) build/pages
	.venv/bin/mkdocs build --strict

IN_THE_SITE = $(wildcard *.md) LICENSE NOTICE agents benchmarks docs examples multiwoz_gym \
	notebooks results scripts tests

benchmark: .venv/has-all
	.venv/bin/python -m benchmarks $(ARGS)

notebooks: .venv/has-all
	.venv/bin/jupyter execute --inplace notebooks/*.ipynb

.venv/bin/python .venv-newest/bin/python .venv-lowest/bin/python:
	$(PYTHON) -m venv $(@:/bin/python=)

.venv/has-train: pyproject.toml constraints*.txt | .venv/bin/python
	.venv/bin/python $(PIP_INSTALL) $(WITH_IMITATION) --editable ".[train]"
	touch $@

.venv/has-all: pyproject.toml constraints*.txt | .venv/bin/python
	.venv/bin/python $(PIP_INSTALL) $(WITH_IMITATION) --editable ".[train,zoo,nlu,llm,openai,minari,notebooks,docs,dev]"
	touch $@ .venv/has-train

# Gymnasium's NumpyToTorch and Minari's DataCollector need the last two, for their tests alone.
.venv-newest/has-all: pyproject.toml constraints.txt | .venv-newest/bin/python
	.venv-newest/bin/python $(PIP_INSTALL) --editable ".[zoo,nlu,trl,serve,minari,ray,dev]" \
		array-api-compat jax
	touch $@

.venv-lowest/has-all: pyproject.toml | .venv-lowest/bin/python
	.venv-lowest/bin/python -c "$(LOWEST)" > .venv-lowest/lowest.txt
	.venv-lowest/bin/python $(PIP_INSTALL) --constraint .venv-lowest/lowest.txt --editable . \
		hypothesis pytest threadpoolctl
	.venv-lowest/bin/python $(PIP_INSTALL) --no-deps --upgrade --target .venv-lowest/gymnasium-1.0 \
		gymnasium==1.0.0
	touch $@
