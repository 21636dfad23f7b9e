#include "models/core/stepping.hpp"

namespace learnsweep {

Stepping Stepping::read(Keys& keys) {
  Stepping stepping{static_cast<std::int64_t>(keys.number("batch")), keys.number("momentum")};
  const std::string constraint = keys.choice("constraint");
  if (constraint != "none")
    stepping.constraint = constraint == "projected" ? Constraint::projected : Constraint::spherical;
  if (keys.has_read("eta_decay")) stepping.rate = RateSchedule::read(keys);
  stepping.rate.eta = keys.number("eta");
  return stepping;
}

}  // namespace learnsweep
