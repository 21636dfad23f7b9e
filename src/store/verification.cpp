#include "store/verification.hpp"

#include <algorithm>
#include <optional>

#include "learnsweep/store/data_file.hpp"
#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/dataset_reader.hpp"
#include "store/descriptions.hpp"
#include "store/identity.hpp"
#include "store/ledger.hpp"
#include "store/stored_point.hpp"

namespace learnsweep {
namespace {

using hdf5::Type;

constexpr std::size_t kValuesAtOnce = std::size_t{1} << 16;

class Verifier : DatasetReader {
 public:
  Verifier(const std::filesystem::path& path, const Catalog* catalog)
      : DatasetReader(path), catalog_(catalog) {}

  Verification run() {
    Verification all;
    const std::vector<std::size_t> misdescribed = misdescribed_points(file, header);
    for (std::size_t point = 0; point < layout_.requests.size(); ++point) {
      if (std::ranges::binary_search(misdescribed, point)) {
        all.damages.push_back({.point = point, .description = true});
        continue;
      }
      Verification found = check_point(point);
      // A live run may have erased the point after its statuses were read.
      if (!found.damages.empty()) found = check_point(point);
      all.damages.insert(all.damages.end(), found.damages.begin(), found.damages.end());
      all.sound += found.sound;
      all.unchecked += found.unchecked;
      all.has_older_results |= found.has_older_results;
      all.has_unknown_statuses |= found.has_unknown_statuses;
    }
    return all;
  }

 private:
  Verification check_point(std::size_t point) {
    result_ = {};
    const std::uint64_t identity = hash_of(identity_of(layout_, point));
    Damage damage{.point = point, .theory = !theory_is_sound(point, identity)};
    const std::vector<std::int64_t> steps = step_row(layout_, point);
    damage.steps = row<std::int64_t>("step", Type::int64, point, steps.size(),
                                     header.offsets.step + point * bytes_of(steps).size()) != steps;
    check_trajectories(identity, damage);
    if (damage.theory || damage.steps || !damage.replicas.empty())
      result_.damages.push_back(std::move(damage));
    return std::move(result_);
  }

  /// A point's element of a dataset that begins at `offset`.
  template <class Number>
  Number element(const std::string& name, Type type, std::size_t point, std::uint64_t offset) {
    if (!header.contiguous) return read<Number>(name, type, {point}, {1})[0];
    return row<Number>(name, type, point, 1, offset + point * sizeof(Number))[0];
  }

  /// Adds the terms of each cell to its sum.
  void add_terms(const Layout::Array& array, std::size_t point, std::span<std::uint64_t> sums) {
    const std::size_t length = cell_bytes(array, point) / kWord;
    if (length == 0) return;
    const Lengths extents = stored_extents(array, point);
    const std::size_t stride = std::max<std::size_t>(1, kValuesAtOnce / length);
    for (std::size_t first = 0; first < sums.size(); first += stride) {
      const std::size_t count = std::min(stride, sums.size() - first);
      const std::vector<double> values =
          cells(array, point, {first, count}, {0, stored_times(array, point)});
      for (std::size_t i = 0; i < count; ++i) {
        sums[first + i] += value_terms(array, layout_.protocol.alpha, extents,
                                       std::span(values).subspan(i * length, length));
      }
    }
  }

  bool theory_is_sound(std::size_t point, std::uint64_t identity) {
    const auto status =
        element<Status>("theory_status", Type::int8, point, header.offsets.theory_status);
    if (status != Status::done) return status == Status::pending;
    const std::uint64_t stored =
        has_checksums_ ? element<std::uint64_t>(header.free_name("theory_checksum"), Type::uint64,
                                                point, layout_.annotations.theory_checksum)
                       : kNoChecksum;
    if (stored == kNoChecksum) {
      result_.has_older_results = true;
      return true;
    }
    std::uint64_t sum = theory_term(identity);
    for (const Layout::Array& array : layout_.arrays) {
      if (array.scope == QuantitySpec::Scope::theory) add_terms(array, point, std::span(&sum, 1));
    }
    return sum == stored;
  }

  std::vector<std::uint64_t> value_sums(std::size_t point) {
    std::vector<std::uint64_t> sums(layout_.requests[point].replicas);
    for (const Layout::Array& array : layout_.arrays) {
      if (array.scope != QuantitySpec::Scope::theory) add_terms(array, point, sums);
    }
    return sums;
  }

  void check_trajectories(std::uint64_t identity, Damage& damage) {
    const std::size_t point = damage.point;
    // First, since a live run marks a trajectory last.
    const std::vector<Status> statuses = this->statuses(point);
    const auto is_open = [](Status status) {
      return status == Status::pending || status == Status::failed;
    };
    if (std::ranges::all_of(statuses, is_open)) return;
    const auto stored =
        has_checksums_ ? row<std::uint64_t>(header.free_name("checksum"), Type::uint64, point,
                                            statuses.size(), checksum_offset(layout_, point, 0))
                       : std::vector<std::uint64_t>(statuses.size(), kNoChecksum);
    const auto sums = has_checksums_ ? value_sums(point) : std::vector<std::uint64_t>();
    std::vector<std::uint64_t> older;
    for (std::uint64_t replica = 0; replica < statuses.size(); ++replica) {
      const Status status = statuses[replica];
      if (is_open(status)) continue;
      if (!is_known(status)) {
        result_.has_unknown_statuses = true;
        damage.replicas.push_back(replica);
      } else if (stored[replica] == kNoChecksum) {
        older.push_back(replica);
      } else {
        judge(stored[replica] == sums[replica] + trajectory_term(identity, replica, status),
              replica, damage);
      }
    }
    if (!older.empty()) check_by_states(older, damage);
    std::ranges::sort(damage.replicas);
  }

  void judge(bool sound, std::uint64_t replica, Damage& damage) {
    if (sound) {
      ++result_.sound;
    } else {
      damage.replicas.push_back(replica);
    }
  }

  [[nodiscard]] std::optional<Setup> setup_with_states(std::size_t point) const {
    if (catalog_ == nullptr || !header.contiguous || !layout_.keeps_state(point))
      return std::nullopt;
    try {
      return stored_setup(*catalog_, layout_, point);
    } catch (const InputError&) {
      return std::nullopt;  // a model of another program
    }
  }

  /// A final state's own checksum covers the history before it.
  void check_by_states(const std::vector<std::uint64_t>& replicas, Damage& damage) {
    result_.has_older_results = true;
    result_.unchecked += replicas.size();
    const std::optional<Setup> setup = setup_with_states(damage.point);
    if (!setup) return;
    const DataFile data(layout_, DataFile::Access::read);
    for (const std::uint64_t replica : replicas) {
      StateHeader state;
      raw.read(slot_offset(layout_.states[damage.point], replica), room_of(std::span(&state, 1)));
      if (state.size == 0 || state.recorded != setup->steps.size()) continue;
      Trajectory trajectory{.point = damage.point, .replica = replica};
      data.load(std::vector<Assignment>{{&*setup, &trajectory}});
      --result_.unchecked;
      judge(!trajectory.state.empty(), replica, damage);
    }
  }

  const Catalog* catalog_;
  const Layout& layout_ = header.layout;
  bool has_checksums_ = header.own_datasets.contains(header.free_name("theory_checksum"));
  Verification result_;  ///< of the point in hand
};

}  // namespace

Verification verify(const std::filesystem::path& path, const Catalog& catalog) {
  return Verifier(path, &catalog).run();
}

std::vector<Damage> find_damage(const std::filesystem::path& path) {
  return Verifier(path, nullptr).run().damages;
}

}  // namespace learnsweep
