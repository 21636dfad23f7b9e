#include "runner/mpi/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <optional>
#include <sstream>
#include <vector>

#include "os/machine.hpp"
#include "os/process.hpp"
#include "text/phrases.hpp"

namespace learnsweep::runner {
namespace {

namespace fs = std::filesystem;

struct FamilyFacts {
  MpiFamily family;
  const char* name;
  const char* symbol;  ///< part of this interface and of no other
  std::array<const char*, 4> files;
};

constexpr FamilyFacts kOpenMpi{MpiFamily::open_mpi,
                               "Open MPI",
                               "ompi_mpi_comm_world",
                               {"libmpi.so.40", "libmpi.so.20", "libmpi_ibm.so.3", "libmpi.so"}};
constexpr FamilyFacts kMpich{MpiFamily::mpich,
                             "MPICH",
                             "MPIR_Dup_fn",
                             {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.so"}};

constexpr std::string_view kLibraryOfBuild = LEARNSWEEP_MPI_LIBRARY;

constexpr const char* kRemedy =
    "Load the module of the MPI that starts the job, with `module load`, or set "
    "LEARNSWEEP_MPI to the path of its library. Without a launcher, learnsweep needs no MPI and "
    "uses all cores of one machine";

/// Those that can join this launch, the likeliest first. srun serves both.
std::vector<FamilyFacts> families_for(Launch::Manager manager) {
  switch (manager) {
    case Launch::Manager::open_mpi:
      return {kOpenMpi};
    case Launch::Manager::hydra:
      return {kMpich};
    case Launch::Manager::pmix:
      return {kOpenMpi, kMpich};
    case Launch::Manager::pmi:
      break;
  }
  return {kMpich, kOpenMpi};
}

std::vector<fs::path> listed_folders(const char* variable) {
  std::vector<fs::path> folders;
  std::istringstream list(process_environment(variable).value_or(""));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

/// mpirun, or its daemon on this node. A script may stand between it and this process.
std::optional<fs::path> launcher_above() {
  constexpr std::array kNames{"mpirun", "mpiexec", "orte", "prte", "hydra_"};
  for (const fs::path& program : ancestors_programs()) {
    const std::string name = program.filename();
    if (std::ranges::any_of(kNames, [&](const char* start) { return name.starts_with(start); }))
      return program;
  }
  return std::nullopt;
}

std::optional<fs::path> launcher_on_path() {
  for (const fs::path& folder : listed_folders("PATH")) {
    std::error_code missing;
    if (fs::path program = fs::canonical(folder / "mpirun", missing); !missing) return program;
  }
  return std::nullopt;
}

void add_folders_beside(const std::optional<fs::path>& launcher, std::vector<fs::path>& folders) {
  if (!launcher) return;
  const fs::path prefix = launcher->parent_path().parent_path();
  utsname host{};
  uname(&host);
  // The last two are Debian's and Intel's.
  folders.insert(folders.end(),
                 {prefix / "lib", prefix / "lib64",
                  prefix / fmt::format("lib/{}-linux-gnu", host.machine), prefix / "lib/release"});
}

/// The last is empty, and leaves the search to the system's loader.
std::vector<fs::path> folders_to_search() {
  std::vector<fs::path> folders;
  const auto launcher = launcher_above();
  add_folders_beside(launcher, folders);
  if (!kLibraryOfBuild.empty()) folders.push_back(fs::path(kLibraryOfBuild).parent_path());
  std::ranges::move(listed_folders("LD_LIBRARY_PATH"), std::back_inserter(folders));
  if (!launcher) add_folders_beside(launcher_on_path(), folders);
  folders.emplace_back();
  return folders;
}

std::string loader_error() {
  return dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
}

/// `handle` is one of dlopen, or RTLD_DEFAULT.
std::optional<MpiLibrary> identify(void* handle, const std::vector<FamilyFacts>& families) {
  for (const FamilyFacts& facts : families) {
    Dl_info file{};
    if (dlsym(handle, facts.symbol) != nullptr && dladdr(dlsym(handle, "PMPI_Init"), &file) != 0)
      return MpiLibrary{facts.family, file.dli_fname};
  }
  return std::nullopt;
}

/// A library of another family must not leave its symbols in the process.
std::optional<MpiLibrary> adopt(void* handle, const std::vector<FamilyFacts>& families) {
  auto library = identify(handle, families);
  if (library) dlopen(library->path.c_str(), RTLD_LAZY | RTLD_GLOBAL | RTLD_NOLOAD);
  dlclose(handle);
  return library;
}

[[noreturn]] void refuse(const std::string& problem, const std::vector<FamilyFacts>& families) {
  std::vector<std::string> names;
  names.reserve(families.size());
  for (const FamilyFacts& facts : families)
    names.push_back(fmt::format("{} ({})", facts.name, facts.files.front()));
  throw NoUsableMpi(fmt::format("on {}, this launch needs the library of {}, but {}. {}",
                                host_name(), listed(names), problem, kRemedy));
}

MpiLibrary load_named(const std::string& name, const std::vector<FamilyFacts>& families) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY);
  if (handle == nullptr)
    refuse("the one in LEARNSWEEP_MPI cannot be loaded: " + loader_error(), families);
  if (auto library = adopt(handle, families)) return *library;
  refuse(fmt::format("LEARNSWEEP_MPI names {}, which is another library", name), families);
}

MpiLibrary search(const std::vector<FamilyFacts>& families) {
  for (const fs::path& folder : folders_to_search()) {
    for (const FamilyFacts& facts : families) {
      for (const fs::path file : facts.files) {
        const fs::path path = folder / file;
        if (void* handle = dlopen(path.c_str(), RTLD_LAZY)) {
          if (auto library = adopt(handle, {facts})) return *library;
        } else if (!folder.empty() && file.extension() != ".so" &&
                   access(path.c_str(), F_OK) == 0) {
          // The next one would be another MPI's. A bare .so may be only a script for the linker.
          refuse(fmt::format("{} cannot be loaded: {}", path.string(), loader_error()), families);
        }
      }
    }
  }
  refuse("none was found", families);
}

MpiLibrary load_for(const std::vector<FamilyFacts>& families) {
  // A parallel HDF5 or a profiler brings its own, and a process can hold only one.
  if (const auto present = identify(RTLD_DEFAULT, {kOpenMpi, kMpich})) {
    if (identify(RTLD_DEFAULT, families)) return *present;
    refuse(fmt::format("the program is linked to {}, as a parallel HDF5 makes it", present->path),
           families);
  }
  const std::string named = process_environment("LEARNSWEEP_MPI").value_or("");
  return named.empty() ? search(families) : load_named(named, families);
}

/// Open MPI's launchers state their version from 5 on. An older library may or may not join them.
std::string doubt_of_age(const MpiLibrary& library) {
  const std::string launcher = process_environment("OMPI_VERSION").value_or("");
  const auto describe =
      reinterpret_cast<int (*)(char*, int*)>(dlsym(RTLD_DEFAULT, "MPI_Get_library_version"));
  if (launcher.empty() || describe == nullptr) return "";
  std::array<char, 256> text{};  // Open MPI's MPI_MAX_LIBRARY_VERSION_STRING
  int length = 0;
  describe(text.data(), &length);
  const std::string own(text.data(), std::strcspn(text.data(), ","));
  if (own.starts_with(fmt::format("Open MPI v{}.", launcher.substr(0, launcher.find('.')))))
    return "";
  return fmt::format("the launcher is of Open MPI {}, but {} is {}, and may fail to start. {}",
                     launcher, library.path, own, kRemedy);
}

}  // namespace

MpiLibrary load_mpi_library(const Launch& launch) {
  if constexpr (LEARNSWEEP_OTHER_MPI) {
    if (dlopen(LEARNSWEEP_MPI_LIBRARY, RTLD_LAZY | RTLD_GLOBAL) != nullptr)
      return {MpiFamily::other, LEARNSWEEP_MPI_LIBRARY};
    throw NoUsableMpi(
        fmt::format("on {}, {}. Load the module of the MPI that learnsweep was built with",
                    host_name(), loader_error()));
  }
  const std::vector<FamilyFacts> families = families_for(launch.manager);
  MpiLibrary library = load_for(families);
  if (launch.manager == Launch::Manager::open_mpi) library.doubt = doubt_of_age(library);
  if (library.family != families.front().family) {
    library.doubt = fmt::format(
        "using {}. If it fails to start, try `srun --mpi={}`, or load the module of another MPI",
        library.path, library.family == MpiFamily::mpich ? "pmi2" : "pmix");
  }
  return library;
}

}  // namespace learnsweep::runner
