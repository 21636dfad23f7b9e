#include "learnsweep/store/data_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/header.hpp"
#include "store/identity.hpp"
#include "store/later_quantities.hpp"
#include "store/run_log.hpp"
#include "store/single_overlaps.hpp"
#include "store/text_records.hpp"

namespace learnsweep {
namespace {

/// Padding is NaN already. Writing a little of it again keeps a block's cells in one write.
constexpr std::uint64_t kLongestRewrittenGap = 16384;

void skip_padding(BufferedWriter& out, std::uint64_t offset) {
  if (offset - out.position() <= kLongestRewrittenGap) out.fill_to(offset, kUnset);
  out.seek(offset);
}

/// Returns the values' part of the checksum.
std::uint64_t write_cell(const Layout& layout, const Layout::Array& array, std::size_t point,
                         std::uint64_t replica, const Quantity& quantity, std::size_t times,
                         std::span<const double> column, BufferedWriter& out) {
  if (column.size() != quantity.column_length(times)) {
    throw std::logic_error(fmt::format("the values of {} are incomplete", quantity.name));
  }
  const std::uint64_t bytes = cell_bytes(array, point);
  if (bytes == 0) return 0;  // its model has gained the quantity since the file was built
  const std::uint64_t offset = cell_offset(array, point, replica);
  out.seek(offset);
  for_each_run(cell_shape(array.scope, times, quantity.extents), stored_shape(array, point),
               [&](std::size_t from, std::size_t to, std::size_t length) {
                 skip_padding(out, offset + kWord * to);
                 out.put(bytes_of(column.subspan(from, length)));
               });
  skip_padding(out, offset + bytes);
  return value_terms(array, layout.protocol.alpha, quantity.extents, column);
}

/// Writes a point's cell of `array`, if it has one, from the columns of the quantities `recorded`.
std::uint64_t write_from(const Layout& layout, const Layout::Array& array, std::size_t point,
                         std::uint64_t replica, const Setup& setup,
                         std::span<const Quantity> recorded, const Columns& columns,
                         BufferedWriter& out) {
  const std::optional<ColumnSource> source = source_of(array.name, setup, recorded);
  if (!source) return 0;
  const std::vector<double>& column = columns.at(source->column);
  const auto write = [&](const Quantity& quantity, std::span<const double> values) {
    return write_cell(layout, array, point, replica, quantity, setup.steps.size(), values, out);
  };
  return source->is_copy ? write({array.name, array.scope, {1, 1}}, as_copied(column))
                         : write(recorded[source->column], column);
}

/// It covers the history too, so that a state is never taken up with values that were lost.
std::uint64_t state_checksum(const Setup& setup, const Trajectory& trajectory) {
  const std::array<std::uint64_t, 4> stage{trajectory.replica,
                                           static_cast<std::uint64_t>(trajectory.step),
                                           trajectory.recorded, trajectory.state.size()};
  std::uint32_t sum = checksum(bytes_of(trajectory.state), checksum(bytes_of(stage)));
  for (std::size_t i = 0; i < setup.observables.size(); ++i) {
    if (came_later(setup, setup.observables[i])) continue;
    const std::size_t length = setup.observables[i].column_length(trajectory.recorded);
    sum = checksum(bytes_of(trajectory.values[i]).substr(0, kWord * length), sum);
  }
  return sum;
}

void write_state(const Layout& layout, const Assignment& assignment, std::string_view identity,
                 BufferedWriter& out) {
  const Trajectory& trajectory = *assignment.trajectory;
  const Layout::StateSlots& slots = layout.states[trajectory.point];
  if (slots.capacity == 0) return;
  out.seek(slot_offset(slots, trajectory.replica));
  if (trajectory.status == Status::done && !trajectory.state.empty() &&
      trajectory.state.size() <= slots.capacity) {
    const StateHeader header{trajectory.step, trajectory.recorded, trajectory.state.size(),
                             state_seal(identity) | state_checksum(*assignment.setup, trajectory)};
    out.put(bytes_of(std::span(&header, 1)));
    out.put(bytes_of(trajectory.state));
  }
  out.fill_to(slot_offset(slots, trajectory.replica + 1), 0.0);
}

/// The chosen assignments, in the order of the file.
template <class Predicate>
std::vector<Assignment> in_file_order(const Layout& layout, std::span<const Assignment> all,
                                      Predicate chosen) {
  std::vector<Assignment> result;
  for (const Assignment& assignment : all) {
    const Trajectory& trajectory = *assignment.trajectory;
    if (trajectory.replica >= layout.requests.at(trajectory.point).replicas) {
      throw std::logic_error("the results file has no such replica");
    }
    if (chosen(trajectory.status)) result.push_back(assignment);
  }
  std::ranges::sort(result, {}, [](const Assignment& assignment) {
    return std::pair(assignment.trajectory->point, assignment.trajectory->replica);
  });
  return result;
}

/// Reads stored states, through one window for each dataset.
class StateLoader {
 public:
  StateLoader(const Layout& layout, const PosixFile& file)
      : layout_(&layout),
        slots_(file),
        checksums_(file, 4096),
        arrays_(layout.arrays.size(), slots_) {}

  void load(const Setup& setup, std::string_view identity, Trajectory& trajectory) {
    const Layout::StateSlots& slots = layout_->states[trajectory.point];
    if (slots.capacity == 0) return;
    const std::uint64_t offset = slot_offset(slots, trajectory.replica);
    StateHeader header;
    slots_.read(offset, room_of(std::span(&header, 1)));
    if (header.size == 0 || header.size > slots.capacity || header.recorded == 0 ||
        header.recorded > setup.steps.size() || header.step != setup.steps[header.recorded - 1]) {
      return;
    }
    Trajectory stored{.point = trajectory.point,
                      .replica = trajectory.replica,
                      .step = header.step,
                      .recorded = header.recorded,
                      .state = std::vector<double>(header.size),
                      .values = blank_columns(setup.observables, setup.steps.size())};
    slots_.read(offset + sizeof header, room_of(stored.state));
    for (std::size_t i = 0; i < setup.observables.size(); ++i) {
      read_column(setup.observables[i], stored, stored.values[i]);
    }
    const std::uint64_t sum = state_checksum(setup, stored);
    const bool is_sealed = header.checksum == (state_seal(identity) | sum) ||
                           (header.checksum == sum && !layout_->annotations.exist());
    if (is_sealed && has_sound_history(setup, identity, stored)) trajectory = std::move(stored);
  }

 private:
  /// By the checksum with which it was once done. The state's own leaves out some quantities.
  bool has_sound_history(const Setup& setup, std::string_view identity, const Trajectory& stored) {
    const auto is_later = [&](const Quantity& quantity) { return came_later(setup, quantity); };
    if (!layout_->annotations.exist() || std::ranges::none_of(setup.observables, is_later))
      return true;
    std::uint64_t expected = 0;
    checksums_.read(checksum_offset(*layout_, stored.point, stored.replica),
                    room_of(std::span(&expected, 1)));
    std::uint64_t sum = trajectory_term(hash_of(identity), stored.replica, Status::done);
    for (std::size_t i = 0; i < setup.observables.size(); ++i) {
      const Quantity& quantity = setup.observables[i];
      if (const Layout::Array* array = find_array(*layout_, quantity.name))
        sum += value_terms(*array, layout_->protocol.alpha, quantity.extents, stored.values[i]);
    }
    return expected == sum || expected == kNoChecksum;
  }

  void read_column(const Quantity& quantity, const Trajectory& stored, std::span<double> column) {
    const Layout::Array* array = find_array(*layout_, quantity.name);
    if (array == nullptr || cell_bytes(*array, stored.point) == 0) return;
    BufferedReader& in = arrays_[static_cast<std::size_t>(array - layout_->arrays.data())];
    const std::uint64_t offset = cell_offset(*array, stored.point, stored.replica);
    for_each_run(cell_shape(array->scope, stored.recorded, quantity.extents),
                 stored_shape(*array, stored.point),
                 [&](std::size_t from, std::size_t to, std::size_t length) {
                   in.read(offset + kWord * to, room_of(column.subspan(from, length)));
                 });
  }

  const Layout* layout_;
  BufferedReader slots_;
  BufferedReader checksums_;
  std::vector<BufferedReader> arrays_;
};

}  // namespace

DataFile::DataFile(const Layout& layout, Access access)
    : layout_(&layout),
      file_(std::make_unique<PosixFile>(layout.path, access == Access::read ? O_RDONLY : O_RDWR)) {
  if (!bears_proof(*file_, layout)) {
    throw std::runtime_error(
        fmt::format("{} is not the file that rank 0 opened", layout.path.string()));
  }
}

DataFile::DataFile(DataFile&&) noexcept = default;
DataFile::~DataFile() = default;

void DataFile::write(std::span<const Assignment> assignments) const {
  const auto finished = in_file_order(*layout_, assignments, [](Status status) {
    return status == Status::done || status == Status::diverged;
  });
  BufferedWriter out(*file_);
  std::vector<std::uint64_t> sums(finished.size());
  for (const Layout::Array& array : layout_->arrays) {
    for (std::size_t i = 0; i < finished.size(); ++i) {
      const auto& [setup, trajectory] = finished[i];
      sums[i] += write_from(*layout_, array, trajectory->point, trajectory->replica, *setup,
                            setup->observables, trajectory->values, out);
    }
  }
  const auto identities = identities_of(*layout_, finished);
  for (const Assignment& assignment : finished) {
    write_state(*layout_, assignment, identities.at(assignment.trajectory->point), out);
  }
  for (std::size_t i = 0; i < finished.size() && layout_->annotations.exist(); ++i) {
    const Trajectory& trajectory = *finished[i].trajectory;
    sums[i] += trajectory_term(hash_of(identities.at(trajectory.point)), trajectory.replica,
                               trajectory.status);
    out.put_at(checksum_offset(*layout_, trajectory.point, trajectory.replica),
               bytes_of_word(sums[i]));
  }
  out.flush();
}

void DataFile::write_theory(std::size_t point, const Setup& setup, const Columns& columns,
                            std::string_view note) const {
  if (point >= layout_->requests.size()) {
    throw std::logic_error("the results file has no such point");
  }
  BufferedWriter out(*file_);
  std::uint64_t sum = theory_term(hash_of(identity_of(*layout_, point)));
  for (const Layout::Array& array : layout_->arrays)
    sum += write_from(*layout_, array, point, 0, setup, setup.predictions, columns, out);
  if (const Layout::Annotations& annotations = layout_->annotations; annotations.exist()) {
    out.put_at(annotations.theory_checksum + kWord * point, bytes_of_word(sum));
    out.put_at(annotations.theory_note + kNoteLength * point, format_row(note, kNoteLength));
  }
  out.flush();
}

void DataFile::sync() const {
  file_->sync();
}

void DataFile::load(std::span<const Assignment> assignments) const {
  StateLoader loader(*layout_, *file_);
  const auto identities = identities_of(*layout_, assignments);
  const auto is_pending = [](Status status) { return status == Status::pending; };
  for (const auto& [setup, trajectory] : in_file_order(*layout_, assignments, is_pending)) {
    loader.load(*setup, identities.at(trajectory->point), *trajectory);
  }
}

}  // namespace learnsweep
