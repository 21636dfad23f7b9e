#include "learnsweep/store/results_reader.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "store/addressing.hpp"
#include "store/dataset_reader.hpp"
#include "store/ledger.hpp"
#include "store/run_log.hpp"
#include "store/text_records.hpp"

namespace learnsweep {

using hdf5::Type;

struct ResultsReader::Parts : DatasetReader {
  using DatasetReader::DatasetReader;
};

ResultsReader::ResultsReader(const std::filesystem::path& path)
    : parts_(std::make_unique<Parts>(path)) {}

ResultsReader::ResultsReader(ResultsReader&&) noexcept = default;
ResultsReader::~ResultsReader() = default;

const Layout& ResultsReader::layout() const {
  return parts_->header.layout;
}

const std::string& ResultsReader::sweep_text() const {
  return parts_->header.sweep_text;
}

std::vector<std::string> ResultsReader::used_keys() const {
  std::vector<std::string> names;
  for (const KeySpec& key : parts_->header.keys) {
    const auto uses = [&](const Request& request) {
      return request.point.find(key.name) != nullptr;
    };
    if (std::ranges::any_of(layout().requests, uses)) names.push_back(key.name);
  }
  return names;
}

std::vector<Status> ResultsReader::statuses(std::size_t point) const {
  auto row = parts_->statuses(point);
  if (std::ranges::all_of(row, is_known)) return row;
  throw InputError(
      fmt::format("{} is damaged: it holds an unknown status. `learnsweep rerun` mends it",
                  layout().path.string()));
}

Counts ResultsReader::counts() const {
  Counts counts;
  for (std::size_t point = 0; point < layout().requests.size(); ++point) {
    counts += count_statuses(statuses(point));
  }
  return counts;
}

bool ResultsReader::has_theory(std::size_t point) const {
  return parts_->read<Status>("theory_status", Type::int8, {point}, {1})[0] == Status::done;
}

std::vector<std::int64_t> ResultsReader::revisions() const {
  const std::size_t points = layout().requests.size();
  if (!layout().annotations.exist()) return std::vector<std::int64_t>(points, revision_in(runs()));
  return parts_->read<std::int64_t>(parts_->header.free_name("revision"), Type::int64, {0},
                                    {points});
}

Reasons ResultsReader::reasons(std::size_t point) const {
  return parse_reasons(
      parts_->read<char, std::string>("message", Type::character, {point, 0}, {1, kMessageLength}));
}

std::vector<Reasons> ResultsReader::reasons() const {
  constexpr std::size_t kRowsAtOnce = 4096;
  std::vector<Reasons> all(layout().requests.size());
  for (std::size_t first = 0; first < all.size(); first += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, all.size() - first);
    const auto rows = parts_->read<char, std::string>("message", Type::character, {first, 0},
                                                      {count, kMessageLength});
    for (std::size_t i = 0; i < count; ++i)
      all[first + i] =
          parse_reasons(std::string_view(rows).substr(i * kMessageLength, kMessageLength));
  }
  return all;
}

std::vector<std::int64_t> ResultsReader::steps(std::size_t point) const {
  return parts_->read<std::int64_t>("step", Type::int64, {point, 0},
                                    {1, layout().protocol.alpha.size()});
}

std::vector<RunRecord> ResultsReader::runs() const {
  return parse_runs(
      parts_->read<char, std::string>("runs", Type::character, {0, 0}, {kRunRows, kRunLength}));
}

std::vector<double> ResultsReader::values(std::string_view quantity, std::size_t point,
                                          std::size_t first_time, std::size_t times) const {
  return values(quantity, point, first_time, times, 0, layout().requests.at(point).replicas);
}

std::vector<double> ResultsReader::values(std::string_view quantity, std::size_t point,
                                          std::size_t first_time, std::size_t times,
                                          std::size_t first_replica, std::size_t replicas) const {
  const Layout::Array* array = find_array(layout(), quantity);
  if (array == nullptr) {
    throw std::out_of_range(fmt::format("{} has no {}", layout().path.string(), quantity));
  }
  const bool by_replica = array->scope != QuantitySpec::Scope::theory;
  const bool timed = array->scope != QuantitySpec::Scope::trajectory;
  if (point >= layout().requests.size() ||
      (by_replica && first_replica + replicas > layout().replicas) ||
      (timed && first_time + times > layout().protocol.alpha.size())) {
    throw std::out_of_range(
        fmt::format("{} has no such part of {}", layout().path.string(), quantity));
  }
  const auto stored_part = [](std::size_t first, std::size_t count, std::size_t stored) {
    return Parts::Range{first, std::min(count, stored - std::min(first, stored))};
  };
  const auto rows =
      stored_part(first_replica, replicas, room_of_point(array->packing, point).shape[0]);
  const auto columns = stored_part(first_time, times, stored_times(*array, point));
  std::vector<double> stored = parts_->cells(*array, point, rows, columns);
  const Shape padded = point_shape(array->scope, replicas, times, array->extents);
  if (stored.size() == product(padded)) return stored;
  std::vector<double> values(product(padded), kUnset);
  const Lengths extents = stored_extents(*array, point);
  for_each_run(
      point_shape(array->scope, rows.count, columns.count, {extents.begin(), extents.end()}),
      padded, [&](std::size_t from, std::size_t to, std::size_t length) {
        std::copy_n(&stored[from], length, &values[to]);
      });
  return values;
}

}  // namespace learnsweep
