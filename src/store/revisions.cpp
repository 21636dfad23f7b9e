#include "store/revisions.hpp"

#include <algorithm>

#include "store/bytes.hpp"
#include "store/text_records.hpp"

namespace learnsweep {
namespace {

/// Builds from before the first release also called their revision 1, but had other numbers. A
/// build from an archive knows no commit, and only releases come as archives.
bool had_first_revision(const RunRecord& run) {
  return run.algorithm_revision == 1 &&
         (!run.id.empty() || run.commit.starts_with("150285d") || run.commit == "unknown");
}

}  // namespace

std::vector<std::int64_t> read_revisions(const PosixFile& file, const Header& header) {
  std::vector<std::int64_t> revisions(header.layout.requests.size());
  if (header.offsets.revision != 0) {
    file.read(header.offsets.revision, room_of(revisions));
  } else if (std::ranges::all_of(parse_runs(file.read(header.offsets.runs, kRunRows * kRunLength)),
                                 had_first_revision)) {
    std::ranges::fill(revisions, 1);
  }
  return revisions;
}

}  // namespace learnsweep
