#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "learnsweep/engines/setup.hpp"
#include "sweep/grid.hpp"

namespace learnsweep::sweep_file {

/// For each axis, the index of its value; 0 if it is not used. Sorting gives the file's order.
using Position = std::vector<std::uint32_t>;

/// Thrown where a model asks for a choice or a formula that had no valid value.
struct Undecidable {};

/// One value of each axis, with formulas for numbers worked out. It notes which are asked for.
class GridSource final : public KeySource {
 public:
  /// `shift` moves the stand-ins for invalid numbers.
  GridSource(const Catalog& catalog, const Grid& grid, const Position& position,
             std::vector<std::size_t>& read, double shift = 0)
      : catalog_(catalog), grid_(grid), position_(position), read_(read), shift_(shift) {}

  /// These throw a Refusal for a formula that gives no valid number.
  [[nodiscard]] const Value* find(std::string_view key) const override;
  /// Adds the own keys that were asked for to a model's point, and says how much of it is wanted.
  [[nodiscard]] Request request_for(Point point) const;
  /// The keys that formulas have made from others.
  [[nodiscard]] const Point& derived() const { return derived_; }

 private:
  /// Null unless the task takes this key from a file.
  [[nodiscard]] const Value* found(std::string_view key) const;
  [[nodiscard]] const Value* substitute(const KeySpec& key) const;
  [[nodiscard]] const Value* work_out(const Axis& axis, const std::string& text) const;
  [[nodiscard]] double number_named(const formula::Syntax& name) const;

  const Catalog& catalog_;
  const Grid& grid_;
  const Position& position_;
  std::vector<std::size_t>& read_;
  double shift_;
  mutable Point substitutes_;
  mutable Point derived_;
  mutable Point found_;
  mutable Point assumed_;  ///< the defaults that formulas have used
  mutable std::vector<std::string> unfinished_;
};

}  // namespace learnsweep::sweep_file
