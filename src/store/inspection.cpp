#include "store/inspection.hpp"

#include <fcntl.h>

#include <cmath>

#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/opening.hpp"
#include "store/plan.hpp"
#include "store/posix_file.hpp"

namespace learnsweep {

std::vector<std::string> check_extension(const std::filesystem::path& path, const Catalog& catalog,
                                         const Sweep& sweep) {
  const Header old = read_to_extend(path);
  std::vector<std::string> warnings;
  plan_file(catalog, sweep, false, &old, &warnings);
  return warnings;
}

bool awaits_more_time(const Layout& layout, std::size_t point, std::span<const Status> statuses,
                      std::uint64_t first) {
  const Layout::Array* lengths = find_array(layout, "q");
  if (first >= statuses.size() || lengths == nullptr) return false;
  const PosixFile file(layout.path, O_RDONLY);
  BufferedReader in(file, kWord);
  for (std::uint64_t replica = first; replica < statuses.size(); ++replica) {
    if (statuses[replica] == Status::done || statuses[replica] == Status::diverged) continue;
    double earliest = 0;
    in.read(cell_offset(layout, *lengths, point, replica), room_of(std::span(&earliest, 1)));
    if (!std::isnan(earliest)) return true;
  }
  return false;
}

}  // namespace learnsweep
