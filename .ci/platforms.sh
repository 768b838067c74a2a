# What .ci/windows and .ci/arm share. They source this file from the root of the checkout.

. .ci/packages.sh

for tool in uv micromamba .venv/bin/pytest; do
  command -v "$tool" >/dev/null || { echo "$0 needs $tool. See docs/platforms.md." >&2; exit 1; }
done

# Under emulation, importing a package without its bytecode takes minutes.
unset PYTHONDONTWRITEBYTECODE PYTHONPATH
export LC_ALL=C.UTF-8
# The first run writes that bytecode and compiles the kernels, so the tests must wait longer.
export TOKLAB_TEST_PATIENCE=600 PYTEST_ADDOPTS="--timeout 1800 -v --durations 5"
work=$(mktemp -d)
clean_up() { rm -rf "$work"; }
trap clean_up EXIT

# The platform's Python and packages go in $platform, which outlives the run if there is a cache.
platform=$(realpath -m "${TOKLAB_CI_CACHE:-$work}/$(basename "$0")")
mkdir -p "$platform"
exec 9>"$platform/lock" && flock 9

# Run the function `set_up`, unless the cache has the result of this version of it.
set_up_once() {
  local version=$(declare -f set_up | sha256sum)
  if [ "$(cat "$platform/ready" 2>/dev/null)" != "$version" ]; then
    find "$platform" -mindepth 1 -maxdepth 1 ! -name lock -exec rm -rf {} +
    set_up
    echo "$version" >"$platform/ready"
  fi
}

# install_wheels PLATFORM FOLDER: the dependencies and pytest, in the versions that .venv has.
install_wheels() {
  uv pip freeze -q --python .venv/bin/python --exclude-editable | grep == >"$work/versions.txt"
  uv pip install -q --python .venv/bin/python --python-platform "$1" --python-version 3.12 \
    --target "$2" --link-mode copy --only-binary :all: --no-binary jieba \
    -c "$work/versions.txt" -r pyproject.toml hypothesis pytest pytest-timeout
}
