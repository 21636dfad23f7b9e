#include "models/data/stored_numbers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"

namespace learnsweep {

StoredNumbers::StoredNumbers(const hdf5::File& file, std::string name)
    : name_(std::move(name)), dataset_(file.open_to_scan(name_)), shape_(dataset_.shape()) {
  for (const auto& [packing, neutral] : {std::pair{"scale_factor", 1.0}, {"add_offset", 0.0}}) {
    for (const double value : dataset_.numbers_attribute(packing)) {
      if (value == neutral) continue;
      throw InputError(fmt::format("{} is packed, with {} = {}. Store the unpacked values", name_,
                                   packing, value));
    }
  }
  for (const char* source : {"_FillValue", "missing_value"}) {
    for (const double value : attribute(source)) markers_.push_back({value, source});
  }
  // netCDF sets this without an attribute. Among bytes, and at 0 or ±1, it may be a real value.
  if (const auto fill = dataset_.fill_value();
      fill && std::abs(*fill) > 1 && dataset_.element_bytes() > 1)
    markers_.push_back({*fill, "fill value"});
  for (const double value : attribute("valid_min")) least_ = value;
  for (const double value : attribute("valid_max")) most_ = value;
  if (const std::vector<double> range = attribute("valid_range"); range.size() == 2) {
    least_ = range[0];
    most_ = range[1];
  }
}

std::vector<double> StoredNumbers::attribute(const char* name) const {
  std::vector<double> values = dataset_.numbers_attribute(name);
  for (double& value : values) {
    if (dataset_.type() == hdf5::Type::float32 &&
        std::abs(value) <= std::numeric_limits<float>::max())
      value = static_cast<float>(value);
  }
  return values;
}

void StoredNumbers::read(std::size_t first_row, std::span<double> into) const {
  hdf5::Extents start(shape_.size());
  hdf5::Extents count = shape_;
  start[0] = first_row;
  count[0] = into.size() / (shape_.size() > 1 ? shape_[1] : 1);
  dataset_.read(hdf5::Type::float64, start, count, into.data());
  check(first_row, into);
}

void StoredNumbers::check(std::size_t first_row, std::span<const double> values) const {
  const auto refuse = [&](std::span<const double>::iterator at, const std::string& meaning) {
    const auto place = static_cast<std::size_t>(at - values.begin());
    const std::string index =
        shape_.size() > 1 ? fmt::format("{}, {}", first_row + place / shape_[1], place % shape_[1])
                          : fmt::format("{}", first_row + place);
    throw InputError(fmt::format("{}[{}] is {}{}", name_, index, *at, meaning));
  };
  for (const Marker& marker : markers_) {
    if (const auto at = std::ranges::find(values, marker.value); at != values.end())
      refuse(at, fmt::format(", which its {} marks as missing", marker.source));
  }
  const double least = std::max(least_, std::numeric_limits<double>::lowest());
  const double most = std::min(most_, std::numeric_limits<double>::max());
  // Counting runs in vectors, and a search does not.
  std::size_t passed = 0;
  for (const double x : values) passed += (x >= least ? 1 : 0) + (x <= most ? 1 : 0);
  if (passed == 2 * values.size()) return;
  const auto at =
      std::ranges::find_if_not(values, [&](double x) { return x >= least && x <= most; });
  refuse(at, std::isfinite(*at) ? ", which is outside its valid range" : "");
}

}  // namespace learnsweep
