// Feeds arbitrary bytes to the checkpoint reader: as a whole file, and as a payload, which gets
// past the checksums.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "store/bytes.hpp"
#include "store/checkpoint_format.hpp"

namespace learnsweep {
namespace {

void take_up(SavedTrajectory saved) {
  static const Setup setup(
      standard_catalog(), Protocol{.alpha = {0, 1, 2}},
      Request{.point = {{"task", "perceptron"}, {"learner", "hebb"}, {"N", 4.0}}});
  if (adapt(saved, setup) && saved.trajectory.recorded > setup.steps.size()) std::abort();
}

void read_as_file(std::string_view bytes) {
  static const int memory = ::memfd_create("checkpoint", 0);
  const PosixFile file("/proc/self/fd/" + std::to_string(memory), O_RDWR | O_TRUNC);
  file.write(0, bytes);
  for (const CheckpointEntry& entry : read_entries(file)) take_up(read_payload(file, entry));
}

void read_as_payload(std::string_view bytes) {
  take_up(decode_payload(bytes));
}

}  // namespace
}  // namespace learnsweep

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto read : {learnsweep::read_as_file, learnsweep::read_as_payload}) {
    try {
      read({reinterpret_cast<const char*>(data), size});
    } catch (const learnsweep::DamagedRecord&) {
      continue;  // the one way in which the reader may refuse
    }
  }
  return 0;
}
