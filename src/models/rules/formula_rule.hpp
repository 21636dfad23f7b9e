#pragma once

#include <memory>
#include <string_view>

#include "learnsweep/models/process.hpp"
#include "learnsweep/models/schedule.hpp"
#include "models/catalog/formulas.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {

/// A learner whose F is `force`, a formula of h and y that came from `key`.
std::unique_ptr<Process> make_formula_process(const Setting& setting, const RateSchedule& rate,
                                              Expression force, std::string_view key);

}  // namespace learnsweep
