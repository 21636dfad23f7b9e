#include "store/draft.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <optional>
#include <system_error>

#include <fmt/format.h>

#include "learnsweep/engines/simulate.hpp"
#include "models/formatting.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/plan.hpp"
#include "store/posix_file.hpp"

namespace learnsweep {
namespace {

namespace fs = std::filesystem;

fs::path draft_of(const fs::path& results) {
  return with_suffix(results, ".draft");
}

void check_free_space(const fs::path& path, double bytes) {
  std::error_code error;
  const fs::space_info space = fs::space(path.parent_path(), error);
  // Some file systems report no size at all, and root may use what is free but not available.
  if (!error && space.capacity > 0 && static_cast<double>(space.free) < bytes) {
    throw NoRoom(path, bytes,
                 fmt::format("its disk has only {} free",
                             format_bytes(static_cast<double>(space.available))));
  }
  if (bytes > 0x1p62) throw NoRoom(path, bytes, "no file can be so large");
}

/// Writes the datasets of a new file from first byte to last, with what an old file has for them.
/// The old file's points come first, in their order.
class Filler {
 public:
  Filler(const PosixFile& file, const Header& plan, const Header* old)
      : out_(file), plan_(plan), now_(plan.layout), old_(old) {
    if (old == nullptr) return;
    old_file_.emplace(old->layout.path, O_RDONLY);
    in_.emplace(*old_file_, std::size_t{1} << 20);
    old_points_ = old->layout.requests.size();
    old_statuses_.resize(old_points_ * old->layout.replicas);
    in_->read(old->offsets.status, room_of(old_statuses_));
  }

  void fill() {
    fill_steps();
    fill_statuses();
    for (const Layout::Array& array : now_.arrays) fill_array(array);
    if (old_ != nullptr) {
      copy_bookkeeping();
      copy_states();
    }
    out_.flush();
  }

 private:
  [[nodiscard]] std::size_t old_times(std::size_t point) const {
    return times_of(old_->layout.protocol, old_->layout.requests[point]);
  }
  [[nodiscard]] std::size_t new_times(std::size_t point) const {
    return times_of(now_.protocol, now_.requests[point]);
  }
  [[nodiscard]] std::size_t kept_times(std::size_t point) const {
    return std::min(old_times(point), new_times(point));
  }
  [[nodiscard]] std::size_t added_times(std::size_t point) const {
    return new_times(point) - kept_times(point);
  }
  [[nodiscard]] Status old_status(std::size_t point, std::uint64_t replica) const {
    return old_statuses_[point * old_->layout.replicas + replica];
  }

  void fill_steps() {
    out_.seek(plan_.offsets.step);
    std::vector<std::int64_t> steps(now_.protocol.alpha.size());
    for (const Request& request : now_.requests) {
      const double size = request.point.number("N");
      std::ranges::transform(now_.protocol.alpha, steps.begin(), [&](double alpha) {
        // Only past `alpha_max` can a step be out of range.
        return alpha * size < 0x1p63 ? step_at(alpha, static_cast<std::uint64_t>(size))
                                     : std::numeric_limits<std::int64_t>::max();
      });
      out_.put(bytes_of(steps));
    }
  }

  void fill_statuses() {
    out_.seek(plan_.offsets.status);
    std::vector<Status> row;
    for (std::size_t point = 0; point < now_.requests.size(); ++point) {
      row.assign(now_.requests[point].replicas, Status::pending);
      row.resize(now_.replicas, Status::not_requested);
      if (point < old_points_) {
        const bool longer = added_times(point) > 0;
        for (std::uint64_t i = 0; i < old_->layout.requests[point].replicas; ++i) {
          if (!longer || old_status(point, i) != Status::done) row[i] = old_status(point, i);
        }
      }
      out_.put(bytes_of(row));
    }
  }

  void fill_array(const Layout::Array& array) {
    out_.seek(array.offset);
    const Layout::Array* source = old_ == nullptr ? nullptr : find_array(old_->layout, array.name);
    for (std::size_t point = 0; source != nullptr && point < old_points_; ++point) {
      copy_point(*source, array, point);
    }
    out_.fill_to(cell_offset(now_, array, now_.requests.size(), 0), kUnset);
  }

  void copy_point(const Layout::Array& source, const Layout::Array& array, std::size_t point) {
    const bool is_theory = array.scope == QuantitySpec::Scope::theory;
    const Shape shape = cell_shape(source.scope, kept_times(point), source.extents);
    const Shape padded = padded_shape(now_, array);
    const std::uint64_t cells = is_theory ? 1 : old_->layout.requests[point].replicas;
    for (std::uint64_t replica = 0; replica < cells; ++replica) {
      const std::uint64_t old_cell = cell_offset(old_->layout, source, point, replica);
      const std::uint64_t cell = cell_offset(now_, array, point, replica);
      for_each_run(shape, padded, [&](std::size_t from, std::size_t to, std::size_t length) {
        out_.fill_to(cell + kWord * to, kUnset);
        in_->copy(old_cell + kWord * from, kWord * length, out_);
      });
      // A diverged trajectory is not run again: its q stays infinite through the new times.
      if (array.name == "q" && old_status(point, replica) == Status::diverged) {
        out_.fill_to(out_.position() + kWord * added_times(point),
                     std::numeric_limits<double>::infinity());
      }
    }
  }

  void copy(std::uint64_t from, std::uint64_t to, std::uint64_t bytes) {
    out_.seek(to);
    in_->copy(from, bytes, out_);
  }

  void copy_bookkeeping() {
    const Header::Offsets& from = old_->offsets;
    const Header::Offsets& to = plan_.offsets;
    copy(from.interruptions, to.interruptions, old_points_);
    copy(from.message, to.message, old_points_ * kMessageLength);
    copy(from.runs, to.runs, kRunRows * kRunLength);
    std::vector<Status> theory(old_points_);
    in_->read(from.theory_status, room_of(theory));
    for (std::size_t point = 0; point < old_points_; ++point) {
      if (added_times(point) > 0) theory[point] = Status::pending;
    }
    out_.seek(to.theory_status);
    out_.put(bytes_of(theory));
  }

  void copy_states() {
    for (std::size_t point = 0; point < old_points_; ++point) {
      const Layout::StateSlots& from = old_->layout.states[point];
      if (from.capacity == 0) continue;
      for (std::uint64_t i = 0; i < old_->layout.requests[point].replicas; ++i) {
        copy(slot_offset(from, i), slot_offset(now_.states[point], i), slot_bytes(from));
      }
    }
  }

  BufferedWriter out_;
  const Header& plan_;
  const Layout& now_;
  const Header* old_;
  std::optional<PosixFile> old_file_;
  std::optional<BufferedReader> in_;
  std::size_t old_points_ = 0;
  std::vector<Status> old_statuses_;
};

void build(const fs::path& draft, Header& plan, const Header* old) {
  const fs::path& results = plan.layout.path;
  const double bytes = planned_bytes(plan);
  check_size_limit(results, bytes);
  check_free_space(results, bytes);
  try {
    write_header(draft, plan);
    const PosixFile file(draft, O_RDWR);
    std::error_code unsupported;
    if (old != nullptr) fs::permissions(draft, fs::status(results).permissions(), unsupported);
    file.reserve();
    Filler(file, plan, old).fill();
    file.sync();
  } catch (const hdf5::Error& error) {
    throw NoRoom(results, bytes, fmt::format("HDF5 could not write it ({})", error.what()));
  } catch (const std::system_error& error) {
    if (!means_no_room(error)) throw;
    throw NoRoom(results, bytes, fmt::format("there is no room ({})", error.code().message()));
  }
}

}  // namespace

NoRoom::NoRoom(const fs::path& path, double bytes, std::string_view cause)
    : std::runtime_error(fmt::format(
          "{} needs {} of space, but {}. Nothing was changed. Make room, or write elsewhere",
          path.string(), format_bytes(bytes), cause)) {}

bool means_no_room(const std::system_error& error) {
  const int cause = error.code().value();
  return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

void check_size_limit(const fs::path& path, double bytes) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  const auto allowed = static_cast<double>(limit.rlim_cur);
  if (allowed < bytes) {
    throw NoRoom(path, bytes,
                 fmt::format("the file-size limit (ulimit -f) is {}", format_bytes(allowed)));
  }
}

Draft::Draft(Header& plan, const Header* old) : results_(plan.layout.path) {
  try {
    build(draft_of(results_), plan, old);
  } catch (...) {
    discard(results_);
    throw;
  }
}

Draft::~Draft() {
  if (!published_) discard(results_);
}

void Draft::publish() {
  rename_durably(draft_of(results_), results_);
  published_ = true;
}

void Draft::discard(const fs::path& results) {
  remove_quietly(draft_of(results));
}

}  // namespace learnsweep
