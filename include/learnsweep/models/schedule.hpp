#pragma once

#include <cmath>

#include "learnsweep/models/keys.hpp"

namespace learnsweep {

/// The key `eta`. Its default is lower on data for which 1 would be unstable.
double read_eta(Keys& keys);

/// The learning rate η = eta / (1 + alpha/eta_time)^eta_decay, and the weight decay.
struct RateSchedule {
  double eta = 1;
  double decay = 0;
  double time = 1;
  double weight_decay = 0;

  static RateSchedule read(Keys& keys) {
    return {read_eta(keys), keys.number("eta_decay"), keys.number("eta_time"),
            keys.number("weight_decay")};
  }

  [[nodiscard]] double rate(double alpha) const {
    if (decay == 0) return eta;
    const double age = 1 + alpha / time;
    return eta / (decay == 1 ? age : std::pow(age, decay));
  }

  /// η·weight_decay
  [[nodiscard]] double shrinkage(double alpha) const {
    return weight_decay == 0 ? 0 : rate(alpha) * weight_decay;
  }
};

}  // namespace learnsweep
