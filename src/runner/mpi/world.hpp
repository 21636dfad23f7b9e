#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "runner/mpi/library.hpp"

namespace learnsweep::runner {

/// The few calls on MPI_COMM_WORLD that a run needs, in the same form for every library.
class World {
 public:
  using Request = std::uintptr_t;
  struct Place {
    int rank = 0;
    int size = 1;
    int ranks_on_node = 1;
  };
  /// A message that is matched, and waits for `receive`.
  struct Offer {
    int sender = 0;
    int tag = 0;
    std::size_t bytes = 0;
    std::uintptr_t handle = 0;
  };

  virtual ~World() = default;

  [[nodiscard]] virtual const MpiLibrary& library() const = 0;
  /// These block. `gather` joins all ranks' texts, which have one length.
  virtual Place start() = 0;
  virtual std::string gather(std::string_view own) = 0;
  virtual void finish() = 0;
  virtual void abort(int exit_code) = 0;

  /// These return at once. Their buffers must last until the request has `finished`.
  virtual Request send(std::string_view bytes, int rank, int tag) = 0;
  virtual Request receive(const Offer& offer, std::span<char> bytes) = 0;
  virtual Request minimum(const double& own, double& least) = 0;
  virtual std::optional<Offer> probe() = 0;
  virtual bool finished(Request& request) = 0;
};

/// Null for a launch that needs no MPI. The library is loaded, but not yet started. Throws
/// NoUsableMpi.
std::unique_ptr<World> world_of(const Launch& launch);

}  // namespace learnsweep::runner
