# Install the named Debian packages, unless all of them are installed.
install_packages() {
  if [ "$(dpkg-query -W -f '${Status}\n' "$@" 2>/dev/null | grep -c ' installed$')" != $# ]; then
    local as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  fi
}
