#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "learnsweep/numerics/aligned.hpp"

namespace learnsweep {

class StoredNumbers;

inline constexpr std::size_t kMaxClasses = 1000;

/// What a point needs to know of a data file.
struct DataFacts {
  std::string checksum;  ///< of the numbers in x and y, however they are stored
  std::uint64_t examples = 0;
  std::uint64_t features = 0;
  std::size_t classes = 0;      ///< 0 for real labels
  bool has_equal_rows = false;  ///< in x, whatever their labels
  double bytes = 0;             ///< in memory
  double largest_squared_length = 0;
  double mean_squared_length = 0;
  double mean_squared_label = 0;
};

/// The datasets x and y of a data file. Threads may share it.
class DataSet {
 public:
  /// Both throw an InputError that names the file and its fault. This one holds only a piece of
  /// the file at a time.
  static DataFacts examine(const std::filesystem::path& path);
  /// `expected` spares it some work. The caller must then see that the checksums agree.
  explicit DataSet(const std::filesystem::path& path,
                   const std::optional<DataFacts>& expected = {});

  [[nodiscard]] const DataFacts& facts() const { return facts_; }
  /// In place if they are held as a padded vector, and otherwise as a copy in that `spare` one.
  [[nodiscard]] std::span<const double> padded_features(std::uint64_t example,
                                                        std::span<double> spare) const;
  [[nodiscard]] std::span<const std::byte> row_bytes(std::uint64_t example) const;
  [[nodiscard]] double label(std::uint64_t example) const { return labels_[example]; }
  /// If there are equal rows: the next one that equals this. The last leads back to the first.
  [[nodiscard]] std::uint64_t next_equal(std::uint64_t row) const { return next_equal_[row]; }

 private:
  DataSet() = default;
  void read(const std::filesystem::path& path, bool keeps_features, bool knows_rows);
  /// `named` counts the classes that the file lists.
  void read_labels(const StoredNumbers& y, std::size_t named);
  void read_features(const StoredNumbers& x, bool keeps_features, bool knows_rows);

  DataFacts facts_;
  /// In the file's own type, where that is narrower.
  std::variant<Vector, AlignedVector<float>, AlignedVector<std::uint8_t>> features_;
  std::vector<double> labels_;
  std::vector<std::uint64_t> next_equal_;
};

}  // namespace learnsweep
