#include "theory/stability/ties.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace learnsweep::stability {

Ties Ties::none(std::size_t size) {
  Ties ties(size);
  std::iota(ties.group_.begin(), ties.group_.end(), 0);
  ties.sign_.assign(size, 1);
  ties.members_.assign(size, 1);
  return ties;
}

Ties Ties::among(std::span<const double> at, std::span<const double> units) {
  std::vector<double> rounding(units.begin(), units.end());
  for (double& size : rounding) size *= 1e-14;
  Ties ties(at.size());
  ties.loosen(at, rounding);
  return ties;
}

bool Ties::loosen(std::span<const double> values, std::span<const double> tolerances) {
  Ties split(sign_.size());
  std::vector<std::size_t> leaders;
  for (std::size_t i = 0; i < sign_.size(); ++i) {
    if (sign_[i] == 0 && !(std::abs(values[i]) > tolerances[i])) continue;
    split.sign_[i] = sign_[i] != 0 ? sign_[i] : std::copysign(1.0, values[i]);
    const auto leader = std::ranges::find_if(leaders, [&](std::size_t j) {
      const double gap = split.sign_[i] * values[i] - split.sign_[j] * values[j];
      return group_[i] == group_[j] && (sign_[i] == 0) == (sign_[j] == 0) &&
             !(std::abs(gap) > tolerances[i] + tolerances[j]);
    });
    split.group_[i] = static_cast<std::size_t>(leader - leaders.begin());
    if (leader == leaders.end()) leaders.push_back(i);
    split.members_.resize(leaders.size());
    ++split.members_[split.group_[i]];
  }
  if (split.groups() == groups()) return false;
  *this = std::move(split);
  return true;
}

std::vector<double> Ties::expanded(std::span<const double> reduced) const {
  std::vector<double> whole(sign_.size());
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if (sign_[i] != 0) whole[i] = sign_[i] * reduced[group_[i]];
  }
  return whole;
}

std::vector<double> Ties::reduced(std::span<const double> whole) const {
  std::vector<double> means(groups());
  for (std::size_t i = 0; i < sign_.size(); ++i) {
    if (sign_[i] != 0) means[group_[i]] += sign_[i] * whole[i] / members_[group_[i]];
  }
  return means;
}

std::vector<double> Ties::reduced_sizes(std::span<const double> sizes) const {
  std::vector<double> with_signs(sign_);
  for (std::size_t i = 0; i < sign_.size(); ++i) with_signs[i] *= sizes[i];
  return reduced(with_signs);
}

}  // namespace learnsweep::stability
