# `make demo` and `make test` each set up what they need in .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# The release that the tests are run with; the package itself accepts older and newer ones.
TORCH ?= torch==2.13.0

.PHONY: demo test clean

demo: .venv/basic
	rm -rf demo && mkdir demo
	cd demo && "$(BIN)/rulekit" learn walls
	cd demo && "$(BIN)/rulekit" export walls.rules --to pddl -o out --task walls
	cd demo && "$(BIN)/rulekit" plan walls.rules walls
	@printf '\nNow an edit: without its conditions, the player walks through walls.\n'
	cd demo && sed '/^  if /d' walls.rules > ghost.rules
	cd demo && "$(BIN)/rulekit" plan ghost.rules walls

test: .venv/dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	"$(BIN)/pytest" -q -n auto

clean:
	rm -rf .venv demo build *.egg-info

.venv/basic: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install -q -e .
	touch $@

.venv/dev: .venv/basic
	"$(BIN)/pip" install -q "$(TORCH)"
	"$(BIN)/pip" install -q -e ".[dev]"
	touch $@
