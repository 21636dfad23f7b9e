#include "models/data/data_set.hpp"

#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "hdf5/objects.hpp"
#include "learnsweep/models/errors.hpp"
#include "models/data/stored_numbers.hpp"
#include "text/phrases.hpp"

namespace learnsweep {
namespace {

/// So many stay in the second cache while they are checked.
constexpr std::size_t kNumbersAtOnce = std::size_t{1} << 15U;

std::uint32_t add_to_crc(std::uint32_t before, std::span<const double> values) {
  return libdeflate_crc32(before, values.data(), values.size_bytes());
}

/// A row's hash and its number. With 64 bits, even 10⁸ rows hardly ever have a false match, which
/// would only keep two more rows together.
using RowHash = std::pair<std::uint64_t, std::uint64_t>;

std::uint64_t hash_of_row(std::span<double> row) {
  for (double& x : row) x += 0.0;  // −0 equals 0
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(row.data()), row.size_bytes()});
}

/// They are filled several times faster, and rows in a random order miss fewer addresses.
void ask_for_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr)
    ::madvise(memory, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

/// Empty if all rows differ.
std::vector<std::uint64_t> rings_of_equal_rows(std::vector<RowHash> rows) {
  std::ranges::sort(rows);
  if (std::ranges::adjacent_find(rows, {}, &RowHash::first) == rows.end()) return {};
  std::vector<std::uint64_t> next(rows.size());
  for (std::size_t i = 0, first = 0; i < rows.size(); ++i) {
    const bool is_last = i + 1 == rows.size() || rows[i + 1].first != rows[i].first;
    next[rows[i].second] = rows[is_last ? std::exchange(first, i + 1) : i + 1].second;
  }
  return next;
}

/// Not this process's share: data beyond that are a failed point, and the others still run.
double physical_memory() {
  return static_cast<double>(::sysconf(_SC_PHYS_PAGES)) *
         static_cast<double>(::sysconf(_SC_PAGESIZE));
}

/// Both x and y, in memory.
double bytes_of(const hdf5::Dataset& x) {
  const hdf5::Extents shape = x.shape();
  const bool is_narrow = x.type() == hdf5::Type::float32 || x.type() == hdf5::Type::uint8;
  const auto each = static_cast<double>(is_narrow ? x.element_bytes() : sizeof(double));
  return static_cast<double>(shape[0]) * (static_cast<double>(shape[1]) * each + sizeof(double));
}

/// Before any value is read, which could take hours.
void check_shapes(const hdf5::File& file) {
  for (const std::string name : {"x", "y"}) {
    if (!file.contains(name)) throw InputError("it has no dataset " + name);
  }
  const hdf5::Dataset x = file.open("x");
  const hdf5::Extents shape = x.shape();
  if (shape.size() != 2 || shape[0] == 0 || shape[1] < 2)
    throw InputError("x must have a row for each example, and at least two columns");
  const hdf5::Extents labels = file.open("y").shape();
  if (labels != hdf5::Extents{shape[0]} && labels != hdf5::Extents{shape[0], 1})
    throw InputError(fmt::format("y must hold one label for each of x's {} rows", shape[0]));
  if (bytes_of(x) > physical_memory()) {
    throw InputError(fmt::format("its {} by {} numbers need {} of memory, and this machine has {}",
                                 shape[0], shape[1], format_bytes(bytes_of(x)),
                                 format_bytes(physical_memory())));
  }
}

std::size_t named_classes(const hdf5::File& file) {
  if (!file.contains("classes")) return 0;
  const hdf5::Extents shape = file.open("classes").shape();
  if (shape.size() != 1) return 0;
  if (shape[0] > kMaxClasses)
    throw InputError(fmt::format("it has {} classes, and the limit is {}", shape[0], kMaxClasses));
  return shape[0];
}

}  // namespace

DataFacts DataSet::examine(const std::filesystem::path& path) {
  DataSet data;
  data.read(path, false, false);
  return data.facts_;
}

DataSet::DataSet(const std::filesystem::path& path, const std::optional<DataFacts>& expected) {
  const bool knows_rows = expected && !expected->has_equal_rows;
  read(path, true, knows_rows);
  if (!knows_rows) return;
  facts_.largest_squared_length = expected->largest_squared_length;
  facts_.mean_squared_length = expected->mean_squared_length;
}

void DataSet::read(const std::filesystem::path& path, bool keeps_features, bool knows_rows) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored))
    throw InputError(fmt::format("the data file {} does not exist", path.string()));
  try {
    const hdf5::File file = hdf5::File::open_to_read(path);
    check_shapes(file);
    const StoredNumbers x(file, "x");
    facts_.examples = x.dataset().shape()[0];
    facts_.features = x.dataset().shape()[1];
    facts_.bytes = bytes_of(x.dataset());
    read_labels(StoredNumbers(file, "y"), named_classes(file));
    read_features(x, keeps_features, knows_rows);
  } catch (const hdf5::Error& error) {
    throw InputError(
        fmt::format("cannot read {} as an HDF5 data file: {}", path.string(), error.what()));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} cannot serve as a data file: {}", path.string(), error.what()));
  }
}

void DataSet::read_labels(const StoredNumbers& y, std::size_t named) {
  labels_.resize(facts_.examples);
  y.read(0, labels_);
  std::set<double> values;
  for (const double label : labels_) {
    if (named > 2 &&
        !(label >= 0 && label < static_cast<double>(named) && label == std::floor(label))) {
      throw InputError(
          fmt::format("it names {} classes, so y must count from 0 to {}, but holds {}", named,
                      named - 1, label));
    }
    if (values.size() < 3) values.insert(label);
    facts_.mean_squared_label += label * label / static_cast<double>(labels_.size());
  }
  if (values.size() == 1) throw InputError("all its labels are equal");
  facts_.classes = named > 2 ? named : values.size() == 2 ? 2 : 0;
  if (facts_.classes == 2 && values != std::set{-1.0, 1.0}) {
    throw InputError(fmt::format("its two classes are {} and {}, and must be -1 and 1",
                                 *values.begin(), *values.rbegin()));
  }
}

void DataSet::read_features(const StoredNumbers& x, bool keeps_features, bool knows_rows) {
  if (x.dataset().type() == hdf5::Type::float32) features_.emplace<AlignedVector<float>>();
  if (x.dataset().type() == hdf5::Type::uint8) features_.emplace<AlignedVector<std::uint8_t>>();
  const std::size_t columns = facts_.features;
  std::uint32_t crc = 0;
  std::vector<RowHash> hashes;
  hashes.reserve(facts_.examples);
  const auto take = [&]<class Number>(AlignedVector<Number>& kept) {
    if (keeps_features) kept.reserve(facts_.examples * columns);
    ask_for_huge_pages(kept.data(), kept.capacity() * sizeof(Number));
    Vector piece;
    for (std::size_t first = 0; first < facts_.examples; first += piece.size() / columns) {
      const std::size_t rows = std::min(kNumbersAtOnce / columns + 1, facts_.examples - first);
      piece.resize(rows * columns);
      x.read(first, piece);
      crc = add_to_crc(crc, piece);
      if (keeps_features) kept.insert(kept.end(), piece.begin(), piece.end());
      for (std::size_t i = 0; i < rows && !knows_rows; ++i) {
        const std::span<double> row = std::span(piece).subspan(i * columns, columns);
        const double square = std::transform_reduce(row.begin(), row.end(), row.begin(), 0.0);
        facts_.largest_squared_length = std::max(facts_.largest_squared_length, square);
        facts_.mean_squared_length += square / static_cast<double>(facts_.examples);
        hashes.emplace_back(hash_of_row(row), first + i);
      }
    }
  };
  std::visit(take, features_);
  next_equal_ = rings_of_equal_rows(std::move(hashes));
  facts_.has_equal_rows = !next_equal_.empty();
  facts_.bytes += static_cast<double>(next_equal_.size() * sizeof(std::uint64_t));
  facts_.checksum = fmt::format("{:08x}-{:08x}", crc, add_to_crc(0, labels_));
  // The same numbers are other data as classes than as real labels.
  if (facts_.classes > 2) facts_.checksum += fmt::format("-{}", facts_.classes);
}

std::span<const std::byte> DataSet::row_bytes(std::uint64_t example) const {
  const auto row = [&](const auto& all) {
    return std::as_bytes(std::span(all).subspan(example * facts_.features, facts_.features));
  };
  return std::visit(row, features_);
}

std::span<const double> DataSet::padded_features(std::uint64_t example,
                                                 std::span<double> spare) const {
  const std::size_t first = example * facts_.features;
  if (const auto* own = std::get_if<0>(&features_);
      own != nullptr && spare.size() == facts_.features)
    return std::span(*own).subspan(first, spare.size());
  std::visit([&](const auto& all) { std::copy_n(&all[first], facts_.features, spare.begin()); },
             features_);
  return spare;
}

}  // namespace learnsweep
