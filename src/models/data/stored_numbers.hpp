#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include "hdf5/objects.hpp"

namespace learnsweep {

/// A data file's x or y. It throws an InputError where a stored number does not mean itself, by
/// the conventions of netCDF.
class StoredNumbers {
 public:
  StoredNumbers(const hdf5::File& file, std::string name);

  [[nodiscard]] const hdf5::Dataset& dataset() const { return dataset_; }
  /// Fills `into` with whole rows, from this one on.
  void read(std::size_t first_row, std::span<double> into) const;

 private:
  struct Marker {
    double value;
    const char* source;
  };

  /// Rounded to the dataset's type, since it may be more precise than the numbers that it marks.
  [[nodiscard]] std::vector<double> attribute(const char* name) const;
  void check(std::size_t first_row, std::span<const double> values) const;

  std::string name_;
  hdf5::Dataset dataset_;
  hdf5::Extents shape_;
  std::vector<Marker> markers_;
  double least_ = std::numeric_limits<double>::lowest();
  double most_ = std::numeric_limits<double>::max();
};

}  // namespace learnsweep
