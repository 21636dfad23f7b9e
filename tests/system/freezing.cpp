// Lets a rank of the faulty program suspend itself at an exact place in a run, through MPI's
// profiling interface. FREEZE="1 after Bye 2" stops rank 1 once it has sent its second Bye.

#include <mpi.h>

#include <array>
#include <csignal>
#include <map>
#include <string>

#include "learnsweep/runner/launch.hpp"
#include "runner/messages.hpp"

namespace {

void pass(const std::string& place) {
  static std::map<std::string, int> visits;
  static const std::string rank = std::to_string(learnsweep::detect_launch().rank);
  if (learnsweep::process_environment("FREEZE") ==
      rank + " " + place + " " + std::to_string(++visits[place]))
    std::raise(SIGSTOP);
}

int between_places(const std::string& name, const auto& call) {
  pass("before " + name);
  const int code = call();
  pass("after " + name);
  return code;
}

std::string name_of(std::string_view message) {
  constexpr std::array kNames{"Order", "Stop",     "Beat", "Verdict", "Ask",
                              "Pulse", "Delivery", "Halt", "Bye",     "Round"};
  static_assert(kNames.size() == std::variant_size_v<learnsweep::runner::Message>);
  return kNames.at(learnsweep::runner::decode(message).index());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return between_places("Init", [&] { return PMPI_Init_thread(argc, argv, required, provided); });
}

int MPI_Isend(const void* bytes, int count, MPI_Datatype type, int rank, int tag, MPI_Comm world,
              MPI_Request* request) {
  return between_places(name_of({static_cast<const char*>(bytes), static_cast<std::size_t>(count)}),
                        [&] { return PMPI_Isend(bytes, count, type, rank, tag, world, request); });
}

int MPI_Finalize() {
  return between_places("Finalize", PMPI_Finalize);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
