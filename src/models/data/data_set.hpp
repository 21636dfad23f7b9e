#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace learnsweep {

/// What a point needs to know of a data file.
struct DataFacts {
  std::string checksum;  ///< of the numbers in x and y, however they are stored
  std::uint64_t examples = 0;
  std::uint64_t features = 0;
  bool has_classes = false;
  double bytes = 0;  ///< in memory
};

/// The datasets x and y of a data file. Threads may share it.
class DataSet {
 public:
  /// Both throw an InputError that names the file and its fault. This one holds only a piece of
  /// the file at a time.
  static DataFacts examine(const std::filesystem::path& path);
  explicit DataSet(const std::filesystem::path& path) { read(path, true); }

  [[nodiscard]] const DataFacts& facts() const { return facts_; }
  void copy_features(std::uint64_t example, std::span<double> into) const;
  [[nodiscard]] double label(std::uint64_t example) const { return labels_[example]; }

 private:
  DataSet() = default;
  void read(const std::filesystem::path& path, bool keeps_features);
  void read_labels(const class OpenData& file);
  void read_features(const class OpenData& file, bool keeps_features);

  DataFacts facts_;
  /// In the file's own type, where that is narrower.
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::uint8_t>> features_;
  std::vector<double> labels_;
};

}  // namespace learnsweep
