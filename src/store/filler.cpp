#include "store/filler.hpp"

#include <fcntl.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "learnsweep/engines/simulate.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/identity.hpp"
#include "store/run_log.hpp"
#include "store/single_overlaps.hpp"

namespace learnsweep {
namespace {

/// Writes each dataset point by point. The old file's points come first, in their order.
class Filler {
 public:
  Filler(const PosixFile& file, const Header& plan, const Header* old)
      : out_(file), plan_(plan), now_(plan.layout), old_(old) {
    if (old == nullptr) return;
    old_file_.emplace(old->layout.path, O_RDONLY);
    in_.emplace(*old_file_, std::size_t{1} << 20);
    old_points_ = old->layout.requests.size();
    old_statuses_.resize(static_cast<std::size_t>(old->statuses.elements));
    in_->read(old->offsets.status, room_of(old_statuses_));
  }

  void fill() {
    fill_steps();
    fill_statuses();
    for (const Layout::Array& array : now_.arrays) fill_array(array);
    if (old_ != nullptr) {
      copy_bookkeeping();
      copy_checksums();
      copy_theory_annotations();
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
    return old_statuses_[room_of_point(old_->statuses, point).start + replica];
  }

  void fill_steps() {
    out_.seek(plan_.offsets.step);
    for (std::size_t point = 0; point < now_.requests.size(); ++point) {
      out_.put(bytes_of(step_row(now_, point)));
    }
  }

  void fill_statuses() {
    std::vector<Status> row;
    for (std::size_t point = 0; point < now_.requests.size(); ++point) {
      row.assign(now_.requests[point].replicas, Status::pending);
      row.resize(room_of_point(plan_.statuses, point).shape[0], Status::not_requested);
      if (point < old_points_) {
        const bool longer = added_times(point) > 0;
        for (std::uint64_t i = 0; i < old_->layout.requests[point].replicas; ++i) {
          if (!longer || old_status(point, i) != Status::done) row[i] = old_status(point, i);
        }
      }
      out_.put_at(status_offset(plan_, point), bytes_of(row));
    }
  }

  void fill_array(const Layout::Array& array) {
    const Layout::Array* source = old_ == nullptr ? nullptr : find_array(old_->layout, array.name);
    std::optional<BufferedReader> in;
    // Neighbouring points of a virtual dataset may lie far apart.
    if (source != nullptr)
      in.emplace(*old_file_, source->packing.is_virtual ? 1U << 13U : 1U << 20U);
    for (std::size_t point = 0; point < now_.requests.size(); ++point) {
      const Room room = room_of_point(array.packing, point);
      if (product(room.shape) == 0) continue;
      out_.seek(array.offset + kWord * room.start);
      if (in && point < old_points_ && cell_bytes(*source, point) > 0)
        copy_point(*in, *source, array, point);
      out_.fill_to(array.offset + kWord * (room.start + product(room.shape)), kUnset);
    }
  }

  void copy_point(BufferedReader& in, const Layout::Array& source, const Layout::Array& array,
                  std::size_t point) {
    const bool is_theory = array.scope == QuantitySpec::Scope::theory;
    const Lengths before = stored_shape(source, point);
    const Lengths after = stored_shape(array, point);
    const Shape kept = overlap(overlap(before, after),
                               cell_shape(source.scope, kept_times(point), source.extents));
    const std::uint64_t cells = is_theory ? 1 : old_->layout.requests[point].replicas;
    for (std::uint64_t replica = 0; replica < cells; ++replica) {
      const std::uint64_t old_cell = cell_offset(source, point, replica);
      const std::uint64_t cell = cell_offset(array, point, replica);
      for_each_run(kept, before, after, [&](std::size_t from, std::size_t to, std::size_t length) {
        out_.fill_to(cell + kWord * to, kUnset);
        in.copy(old_cell + kWord * from, kWord * length, out_);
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
    out_.put_at(to.revision, bytes_of(read_revisions(*old_file_, *old_)));
    std::vector<Status> theory(old_points_);
    in_->read(from.theory_status, room_of(theory));
    for (std::size_t point = 0; point < old_points_; ++point) {
      if (new_times(point) != old_times(point)) theory[point] = Status::pending;
    }
    out_.put_at(to.theory_status, bytes_of(theory));
  }

  /// What the times from `first` to `end` add to the checksum of a trajectory that has diverged.
  [[nodiscard]] std::uint64_t infinite_terms(std::size_t first, std::size_t end) const {
    const std::vector<double> values(end - first, std::numeric_limits<double>::infinity());
    const Layout::Array array{.name = "q"};
    return value_terms(array, std::span(now_.protocol.alpha).subspan(first), array.extents, values);
  }

  void copy_checksums() {
    for (std::size_t point = 0; point < old_points_; ++point) {
      std::vector<std::uint64_t> sums(old_->layout.requests[point].replicas, kNoChecksum);
      if (old_->layout.annotations.exist()) {
        old_file_->read(checksum_offset(old_->layout, point, 0), room_of(sums));
      }
      const std::uint64_t change = infinite_terms(kept_times(point), new_times(point)) -
                                   infinite_terms(kept_times(point), old_times(point));
      for (std::uint64_t replica = 0; replica < sums.size(); ++replica) {
        const bool diverged = old_status(point, replica) == Status::diverged;
        if (diverged && sums[replica] != kNoChecksum) sums[replica] += change;
      }
      out_.put_at(checksum_offset(now_, point, 0), bytes_of(sums));
    }
  }

  void copy_theory_annotations() {
    const Layout::Annotations& from = old_->layout.annotations;
    const Layout::Annotations& to = now_.annotations;
    if (from.exist()) {
      copy(from.theory_checksum, to.theory_checksum, old_points_ * kWord);
      copy(from.theory_note, to.theory_note, old_points_ * kNoteLength);
    } else {
      out_.put_at(to.theory_checksum,
                  bytes_of(std::vector<std::uint64_t>(old_points_, kNoChecksum)));
    }
  }

  void copy_states() {
    for (std::size_t point = 0; point < old_points_; ++point) {
      const Layout::StateSlots& from = old_->layout.states[point];
      if (from.capacity == 0) continue;
      const std::uint64_t seal =
          old_->layout.annotations.exist() ? 0 : state_seal(identity_of(now_, point));
      for (std::uint64_t i = 0; i < old_->layout.requests[point].replicas; ++i) {
        StateHeader header;
        in_->read(slot_offset(from, i), room_of(std::span(&header, 1)));
        if (header.size > 0) header.checksum |= seal;
        out_.put_at(slot_offset(now_.states[point], i), bytes_of(std::span(&header, 1)));
        in_->copy(slot_offset(from, i) + sizeof header, slot_bytes(from) - sizeof header, out_);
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

}  // namespace

void fill_datasets(const PosixFile& file, const Header& plan, const Header* old) {
  Filler(file, plan, old).fill();
  if (old != nullptr) add_missing_copies(file, plan, old->layout.requests.size());
}

}  // namespace learnsweep
