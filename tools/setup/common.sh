# shellcheck shell=bash
# The set-up that tools/demo, tools/test and tools/lint share. Source it from the project's root.
#
#   LEARNSWEEP_JOBS        compilers at once; by default as many as cores and memory allow
#   LEARNSWEEP_NO_INSTALL  if set, never call apt: the libraries come from modules or conda

venv=$PWD/build/venv

say() {
  printf '\n== %s\n' "$*" >&2
}

# packages_of TIER...
packages_of() {
  awk -v tiers=" $* " 'index(tiers, " " $1 " ") { print $2 }' tools/setup/packages.txt
}

explain_requirements() {
  cat >&2 <<TEXT
These cannot be installed from here (Debian's names): $*
Install them or their equivalents, or on a cluster load modules such as
  module load gcc cmake openmpi hdf5 eigen boost python
and add the prefixes of the other libraries to CMAKE_PREFIX_PATH. Trying with what is there.
TEXT
}

# install_packages TIER...
install_packages() {
  [[ -z ${LEARNSWEEP_NO_INSTALL:-} ]] || return 0
  local package missing=() as_root=()
  for package in $(packages_of "$@"); do
    # shellcheck disable=SC2016  # dpkg-query expands it
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    as_root=(sudo)
    [[ -t 0 ]] || as_root+=(--non-interactive)
  fi
  say "Installing ${missing[*]}"
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true; then
    explain_requirements "${missing[@]}"
    return 0
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# One job for each core, but with 1.5 GiB for each: the compiler needs that for Eigen and Boost.
job_count() {
  local cores kib limit
  cores=$(env -u OMP_NUM_THREADS nproc)
  kib=$(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo)
  limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit / 1024 < kib)); then kib=$((limit / 1024)); fi
  local fit=$((kib / 1572864 > 0 ? kib / 1572864 : 1))
  echo "${LEARNSWEEP_JOBS:-$((fit < cores ? fit : cores))}"
}

# configure FOLDER CMAKE_OPTION...
configure() {
  local folder=$1 generator=()
  shift
  if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
}

# build CMAKE_OPTION...
build() {
  say "Building"
  configure build "$@"
  cmake --build build --parallel "$(job_count)"
}

# The program alone. A first build of it needs no GoogleTest.
build_program() {
  say "Building"
  if [[ -f build/CMakeCache.txt ]]; then configure build; else configure build -DLEARNSWEEP_TESTS=OFF; fi
  cmake --build build --parallel "$(job_count)" --target learnsweep
}

# install_python EXTRA: the package, editable, in build/venv. EXTRA may be empty.
install_python() {
  local extra=$1 stamp=$venv/installed${1:+-$1}
  ! cmp -s tools/python/pyproject.toml "$stamp" || return 0
  say "Installing the Python package in build/venv"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -e "tools/python${extra:+[$extra]}"
  cp tools/python/pyproject.toml "$stamp"
}

conda_command() {
  type -P micromamba || type -P mamba || type -P conda || {
    echo "This needs micromamba, mamba or conda on PATH, for conda-forge's packages." >&2
    return 1
  }
}

# For ranks that are all on this machine. Without "ssh" Open MPI would not start even those.
use_local_mpi() {
  export OMPI_MCA_plm_rsh_agent=false OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader \
    OMPI_MCA_oob_tcp_if_include=lo
}

# Open MPI refuses root unless told twice, and in a container root is all there is.
if ((EUID == 0)); then
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi
