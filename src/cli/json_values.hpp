#pragma once

#include <cmath>
#include <cstdint>

#include <nlohmann/json.hpp>

#include "learnsweep/models/point.hpp"

namespace learnsweep::cli {

/// Whole numbers have no decimal point, so that scripts can use them as counts.
inline nlohmann::ordered_json json_of_value(const Value& value) {
  const double* number = std::get_if<double>(&value);
  if (number == nullptr) return std::get<std::string>(value);
  if (*number == std::floor(*number) && std::abs(*number) < 0x1p53) {
    return static_cast<std::int64_t>(*number);
  }
  return *number;
}

inline nlohmann::ordered_json json_of_point(const Point& point) {
  auto keys = nlohmann::ordered_json::object();
  for (const auto& [key, value] : point.entries()) keys[key] = json_of_value(value);
  return keys;
}

}  // namespace learnsweep::cli
