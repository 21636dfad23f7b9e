#include "store/presence.hpp"

#include <stdexcept>

#include <fmt/format.h>

namespace learnsweep {

bool bears_proof(const PosixFile& file, const Layout& layout) {
  return file.size() >= layout.file_size &&
         file.read(layout.proof.offset, layout.proof.bytes.size()) == layout.proof.bytes;
}

void check_presence(const PosixFile& file, const Layout& layout, const RunLog& log) {
  const auto lost = [&](std::string_view fate, std::string_view consequence) {
    return std::runtime_error(
        fmt::format("{} was {} during the run. {}", layout.path.string(), fate, consequence));
  };
  constexpr std::string_view kGone = "The results that it held are gone";
  if (file.is_at(layout.path)) {
    if (!bears_proof(file, layout)) throw lost("overwritten or cut short", kGone);
    if (!log.is_current()) {
      throw lost("overwritten with an earlier copy", "`learnsweep rerun --verify` continues that");
    }
    return;
  }
  if (const auto moved = file.present_path()) {
    throw lost("moved to " + moved->string(),
               "It holds all that was committed, and `learnsweep rerun` continues it");
  }
  throw lost(std::filesystem::exists(layout.path) ? "replaced by another file" : "removed", kGone);
}

}  // namespace learnsweep
