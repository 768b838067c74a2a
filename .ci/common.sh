# What .ci/run and .ci/full share. They source this file from the root of the checkout.

. .ci/packages.sh

unset PYTHONDONTWRITEBYTECODE  # As in ./check.
work=$(mktemp -d)
# An install is left to finish, since one that is killed can leave apt locked.
trap 'wait; rm -rf "$work"' EXIT
installs=()

step() { printf '[%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$1"; }

# Run a command beside the others. `finish_installs` fails if it does.
alongside() {
  "$@" &
  installs+=($!)
}

finish_installs() {
  step "Waiting for the installs"
  for process in "${installs[@]}"; do wait "$process"; done
}

# The tests of models need torch, and their guide needs peft. pip installs torch itself, because
# pip's settings may offer a CPU build, and uv does not read them.
install_torch() {
  .venv/bin/python -m pip install -q --no-deps --no-compile torch==2.13.0
  .ci/venv torch==2.13.0 peft
}

# The wheel, away from the checkout, with the oldest versions that pyproject.toml allows.
install_oldest() {
  .venv/bin/python .ci/oldest.py >"$work/oldest.txt"
  .venv/bin/uv venv -q --python .venv "$work/oldest"
  .venv/bin/uv pip install -q --python "$work/oldest" -c "$work/oldest.txt" .
}

# Start the Python installs, and run the linters meanwhile. The quickest come first.
install_and_lint() {
  step "Installing .venv"
  .ci/venv
  step "Linting"
  .venv/bin/ruff check .
  .venv/bin/ruff format --check .
  .ci/pins --check
  alongside install_torch
  alongside install_oldest
  export TOKLAB_TEST_OLDEST_PYTHON="$work/oldest/bin/python"
  .venv/bin/lint-imports
  .venv/bin/mypy
}

# ./check, where a needless skip is a failure. Each test's duration goes to build/junit.xml.
run_tests() {
  step "Testing"
  TOKLAB_TEST_STRICT=1 ./check --durations 20 --junitxml build/junit.xml "$@"
}
