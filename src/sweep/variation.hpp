#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "learnsweep/sweep/sweep.hpp"

namespace learnsweep {

/// A sweep's points with other values of one numeric key. Formulas that name the key follow it, as
/// do defaults. Threads may share it.
class Variation {
 public:
  virtual ~Variation() = default;

  [[nodiscard]] virtual const KeySpec& key() const = 0;
  /// The value that a request has. NaN if it does not use the key, or leaves it without one.
  [[nodiscard]] virtual double value(std::size_t request) const = 0;
  /// Throws a Refusal if the point cannot take this value.
  [[nodiscard]] virtual std::shared_ptr<const Process> build(std::size_t request,
                                                             double value) const = 0;
};

/// The variation lives during the call of `use`. Throws an InputError unless `key` names a numeric
/// key that some point uses.
void with_variation(const Catalog& catalog, const Sweep& sweep, std::string_view key,
                    const std::function<void(const Variation&)>& use);

}  // namespace learnsweep
