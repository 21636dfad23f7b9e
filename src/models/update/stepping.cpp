#include "models/update/stepping.hpp"

#include "models/update/links.hpp"

namespace learnsweep {

Stepping Stepping::read(Keys& keys) {
  Stepping stepping{static_cast<std::int64_t>(keys.number("batch"))};
  const std::string constraint = keys.choice("constraint");
  if (constraint != "none")
    stepping.constraint = constraint == "projected" ? Constraint::projected : Constraint::spherical;
  if (keys.has_read("eta_decay")) stepping.rate = RateSchedule::read(keys);
  stepping.rate.eta = keys.number("eta");
  stepping.optimiser = Optimiser::read(keys);
  stepping.averaging = WeightAveraging::read(keys);
  return stepping;
}

std::vector<LinkKind> Stepping::links(double size, std::size_t students, bool normalises) const {
  std::vector<LinkKind> chain;
  if (collects()) chain.push_back(batch_link(batch));
  if (optimiser) chain.push_back(optimiser_link(*this, size));
  if (constraint == Constraint::spherical) chain.push_back(tangent_link(students));
  if (constraint != Constraint::none && !normalises) chain.push_back(hold_length_link(students));
  if (normalises) chain.push_back(normalise_link());
  if (averaging) chain.push_back(averaging_link(*this, size));
  return chain;
}

}  // namespace learnsweep
