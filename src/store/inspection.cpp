#include "store/inspection.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/opening.hpp"
#include "store/plan.hpp"

namespace learnsweep {

std::vector<std::string> check_extension(const std::filesystem::path& path, const Catalog& catalog,
                                         const Sweep& sweep) {
  const Header old = read_to_extend(path);
  std::vector<std::string> warnings;
  plan_file(catalog, sweep, false, &old, &warnings);
  return warnings;
}

bool has_results_after(const Header& header, std::size_t point, std::size_t times) {
  const Layout& layout = header.layout;
  const Layout::Array* lengths = find_array(layout, "q");
  if (times == 0 || lengths == nullptr) return true;
  const PosixFile file(layout.path, O_RDONLY);
  std::vector<Status> statuses(layout.requests[point].replicas);
  file.read(status_offset(header, point), room_of(statuses));
  if (std::ranges::count(statuses, Status::done) > 0) return true;

  // One that awaits more time is not marked done, but has its earlier values.
  std::vector<double> q(stored_times(*lengths, point));
  if (q.size() < times) return true;
  BufferedReader in(file);
  for (std::uint64_t replica = 0; replica < statuses.size(); ++replica) {
    in.read(cell_offset(*lengths, point, replica), room_of(q));
    const bool diverged_later = statuses[replica] == Status::diverged && !std::isinf(q[times - 1]);
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (diverged_later || std::ranges::any_of(std::span(q).subspan(times), is_finite)) return true;
  }
  return false;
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
    in.read(cell_offset(*lengths, point, replica), room_of(std::span(&earliest, 1)));
    if (!std::isnan(earliest)) return true;
  }
  return false;
}

}  // namespace learnsweep
