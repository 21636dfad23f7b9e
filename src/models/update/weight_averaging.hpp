#pragma once

#include <memory>

#include "learnsweep/models/keys.hpp"
#include "models/update/time_formulas.hpp"

namespace learnsweep {

/// The key `averaging`: the share a in w̄ += a (w − w̄), by time.
class WeightAveraging {
 public:
  /// Null for none. Throws a Refusal.
  static std::shared_ptr<const WeightAveraging> read(Keys& keys);
  explicit WeightAveraging(TimeFormulas share) : share_(std::move(share)) {}

  [[nodiscard]] double at(double t, double alpha) const { return share_.at(t, alpha)[0]; }
  [[nodiscard]] const TimeFormulas& timing() const { return share_; }
  /// Throws a Refusal if it finds a share outside 0 to 1 among so many updates.
  void check(UpdateTimes times, std::int64_t updates) const;

 private:
  TimeFormulas share_;
};

}  // namespace learnsweep
