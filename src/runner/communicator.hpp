#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "runner/messages.hpp"
#include "runner/mpi/world.hpp"

namespace learnsweep::runner {

struct Envelope {
  int sender = 0;
  Message message;
};

/// The ranks of a run, for the main thread alone. MPI's blocking calls burn a core while they
/// wait, so nothing here blocks in MPI for long. A rank's messages to itself bypass MPI.
class Communicator {
 public:
  /// Starts and ends `world`, which must outlive it. Without one there is just rank 0.
  explicit Communicator(World* world);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  [[nodiscard]] int rank() const { return place_.rank; }
  [[nodiscard]] int size() const { return place_.size; }
  [[nodiscard]] int ranks_on_node() const { return place_.ranks_on_node; }
  /// "rank 3 on node7"
  [[nodiscard]] std::string name_of(int rank) const;
  /// For how many seconds this rank has listened in vain for another. Time in which it was itself
  /// busy or suspended does not count.
  [[nodiscard]] double silence_of(int rank) const;

  /// Returns at once. Messages from one rank to another arrive in order.
  void send(int rank, Message message);
  /// The same for all other ranks. They share one copy, which `unsent_bytes` leaves out.
  void send_to_others(const Message& message);
  /// With `from_others` false, other ranks' messages stay with their senders for now.
  std::optional<Envelope> receive(bool from_others = true);
  /// Sent, but not yet taken by the receiver.
  [[nodiscard]] std::size_t unsent_bytes() const;
  /// Whether a message is on its way, which it is only while both sides keep calling `receive`.
  [[nodiscard]] bool transferring() const;

  /// All ranks call it, and sleep until the others have. So it is only for the start of MPI, which
  /// waits for all ranks anyway.
  double minimum(double value) const;

  /// Ends all ranks at once.
  [[noreturn]] void abort(int exit_code) const;

 private:
  struct Traffic;

  World* world_;
  World::Place place_;
  std::string hosts_;  ///< a name of fixed length for each rank
  std::unique_ptr<Traffic> traffic_;
};

}  // namespace learnsweep::runner
