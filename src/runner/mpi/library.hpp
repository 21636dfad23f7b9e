#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "learnsweep/runner/launch.hpp"

// The program links no MPI. It loads the library that goes with its launcher.

namespace learnsweep::runner {

/// The binary interface of a library. Intel MPI, MVAPICH and Cray MPICH share MPICH's. Any
/// `other` serves only a program that was built with its mpi.h.
enum class MpiFamily : std::uint8_t { open_mpi, mpich, other };

struct MpiLibrary {
  MpiFamily family;
  std::string path;
  /// Advice for a library that may fail to start. If it does fail, it ends the process at once.
  std::string doubt;
};

/// Its message says what to load or set.
class NoUsableMpi : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Makes a library's symbols visible to the whole process, for good. Throws NoUsableMpi.
MpiLibrary load_mpi_library(const Launch& launch);

}  // namespace learnsweep::runner
