#include "learnsweep/models/quantities.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace learnsweep {

std::size_t Quantity::size() const {
  return std::accumulate(extents.begin(), extents.end(), std::size_t{1}, std::multiplies());
}

std::size_t Quantity::column_length(std::size_t times) const {
  return size() * (scope == QuantitySpec::Scope::trajectory ? 1 : times);
}

Columns blank_columns(std::span<const Quantity> quantities, std::size_t times) {
  Columns columns;
  columns.reserve(quantities.size());
  for (const Quantity& quantity : quantities) {
    columns.emplace_back(quantity.column_length(times), std::numeric_limits<double>::quiet_NaN());
  }
  return columns;
}

Recorder Recorder::with_spare(const Recorder& spare) const {
  Recorder wider = *this;
  wider.spare_ = &spare;
  return wider;
}

Recorder Recorder::with_reason(std::string& reason) const {
  Recorder copy = *this;
  copy.reason_ = &reason;
  return copy;
}

Recorder Recorder::with_state(std::optional<RuleState>& state) const {
  Recorder copy = *this;
  copy.state_ = std::addressof(state);
  return copy;
}

void Recorder::withhold(std::string_view name, std::string_view reason) const {
  const std::span<double> place = slot(name);
  std::ranges::fill(place, std::numeric_limits<double>::quiet_NaN());
  if (!place.empty() && reason_ != nullptr && reason_->empty())
    reason_->append(name).append(" is NaN, since ").append(reason);
}

std::span<double> Recorder::slot(std::string_view name) const {
  for (std::size_t i = 0; i < quantities_.size(); ++i) {
    const Quantity& quantity = quantities_[i];
    const std::string_view full_name = quantity.name;
    if (!full_name.starts_with(prefix_) || full_name.substr(prefix_.size()) != name) continue;
    const std::size_t row = quantity.scope == QuantitySpec::Scope::trajectory ? 0 : time_;
    return std::span(columns_[i]).subspan(row * quantity.size(), quantity.size());
  }
  return spare_ != nullptr ? spare_->slot(name) : std::span<double>();
}

void Recorder::set(std::string_view name, double value) const {
  set(name, std::span(&value, 1));
}

void Recorder::set(std::string_view name, std::span<const double> values) const {
  const std::span<double> place = slot(name);
  if (place.empty()) return;
  if (place.size() != values.size()) {
    throw std::logic_error("a model set " + std::string(name) + " with the wrong number of values");
  }
  std::ranges::copy(values, place.begin());
}

}  // namespace learnsweep
