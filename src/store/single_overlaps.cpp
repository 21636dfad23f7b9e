#include "store/single_overlaps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/header.hpp"
#include "store/identity.hpp"

namespace learnsweep {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kMatrixAndNumber{
    {{"Q", "q"}, {"R", "r"}, {"theory_Q", "theory_q"}, {"theory_R", "theory_r"}}};

/// Empty for any other dataset.
std::string_view single_overlap_of(std::string_view matrix) {
  for (const auto& [name, number] : kMatrixAndNumber) {
    if (name == matrix) return number;
  }
  return {};
}

/// Completes the cells of one matrix. Each is read once, and only then written.
class CopyMaker {
 public:
  CopyMaker(const PosixFile& file, const Layout& layout, const Layout::Array& matrix,
            const Layout::Array& number)
      : layout_(layout),
        matrix_(matrix),
        number_(number),
        numbers_(file),
        matrices_(file),
        sums_(file),
        new_matrices_(file),
        new_sums_(file) {}

  void complete(std::size_t point, std::uint64_t replica, std::uint64_t checksum_place) {
    std::vector<double> added(times_of(layout_.protocol, layout_.requests[point]));
    numbers_.read(cell_offset(number_, point, replica), room_of(added));
    added = as_copied(added);
    std::vector<double> cell(cell_bytes(matrix_, point) / kWord);
    matrices_.read(cell_offset(matrix_, point, replica), room_of(cell));
    const std::size_t stride = product(stored_extents(matrix_, point));
    for (std::size_t time = 0; time < added.size(); ++time) {
      double& entry = cell[time * stride];
      if (std::isnan(entry)) {
        entry = added[time];
      } else {
        added[time] = kUnset;
      }
    }
    new_matrices_.put_at(cell_offset(matrix_, point, replica), bytes_of(cell));

    std::uint64_t sum = 0;
    sums_.read(checksum_place, room_of(std::span(&sum, 1)));
    if (sum != kNoChecksum) sum += value_terms(matrix_, layout_.protocol.alpha, Shape{1, 1}, added);
    new_sums_.put_at(checksum_place, bytes_of_word(sum));
  }

  void flush() {
    new_matrices_.flush();
    new_sums_.flush();
  }

 private:
  const Layout& layout_;
  const Layout::Array& matrix_;
  const Layout::Array& number_;
  BufferedReader numbers_, matrices_, sums_;
  BufferedWriter new_matrices_, new_sums_;
};

}  // namespace

std::optional<ColumnSource> source_of(std::string_view dataset, const Setup& setup,
                                      std::span<const Quantity> recorded) {
  const auto column_of = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(recorded, name, &Quantity::name) -
                                    recorded.begin());
  };
  if (const std::size_t own = column_of(dataset); own < recorded.size())
    return ColumnSource{own, false};
  if (setup.process().students() != 1 || setup.process().teachers() != 1) return std::nullopt;
  const std::size_t number = column_of(single_overlap_of(dataset));
  return number < recorded.size() ? std::optional(ColumnSource{number, true}) : std::nullopt;
}

std::vector<std::string> copied_matrices(const Setup& setup) {
  std::vector<std::string> names;
  for (const auto& [matrix, number] : kMatrixAndNumber) {
    const auto& recorded = matrix.starts_with("theory_") ? setup.predictions : setup.observables;
    const std::optional<ColumnSource> source = source_of(matrix, setup, recorded);
    if (source && source->is_copy) names.emplace_back(matrix);
  }
  return names;
}

std::vector<double> as_copied(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  std::ranges::replace_if(
      copy, [](double value) { return std::isinf(value); }, kUnset);
  return copy;
}

void add_missing_copies(const PosixFile& file, const Header& plan, std::size_t old_points) {
  const Layout& layout = plan.layout;
  for (const Layout::Array& matrix : layout.arrays) {
    const Layout::Array* number = find_array(layout, single_overlap_of(matrix.name));
    if (number == nullptr) continue;
    CopyMaker maker(file, layout, matrix, *number);
    for (std::size_t point = 0; point < old_points; ++point) {
      const Needs& needs = *plan.needs[point];
      const auto need = needs.find(matrix.name);
      if (need == needs.end() || product(need->second) != 1 || !needs.contains(number->name) ||
          cell_bytes(matrix, point) == 0)
        continue;
      if (matrix.scope == QuantitySpec::Scope::theory) {
        maker.complete(point, 0, layout.annotations.theory_checksum + kWord * point);
        continue;
      }
      for (std::uint64_t replica = 0; replica < layout.requests[point].replicas; ++replica)
        maker.complete(point, replica, checksum_offset(layout, point, replica));
    }
    maker.flush();
  }
}

}  // namespace learnsweep
