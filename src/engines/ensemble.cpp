#include "engines/ensemble.hpp"

#include <algorithm>
#include <limits>
#include <new>
#include <variant>

#include <fmt/format.h>

#include "models/data/data_set.hpp"

namespace learnsweep {
namespace {

/// Data have a scale of their own, against which a blow-up shows long before q nears its threshold.
bool has_outgrown_data(const Setup& setup, const Recorder& recorded, double q) {
  constexpr double kErrorGrowth = 1e6;
  constexpr double kLengthGrowth = 100;
  const std::span<const double> error = recorded.slot("eg_train");
  const Point& point = setup.model.point;
  if (error.empty() || point.find("eta") == nullptr) return false;
  const auto data = setup.process().inputs().data();
  if (!data || error[0] <= kErrorGrowth * data->facts().mean_squared_label / 2) return false;
  // A start may be that far off, if the features are much larger than the labels.
  const auto* q0 = std::get_if<double>(point.find("q0"));
  const auto students = static_cast<double>(setup.process().students());
  return q > kLengthGrowth * students * (q0 != nullptr ? *q0 : 1);
}

}  // namespace

NoiseNeeds noise_needs(std::span<const Assignment> members) {
  NoiseNeeds all{.rest = false};
  for (const Assignment& member : members) {
    const NoiseNeeds own = member.setup->process().noise_needs();
    all = {all.normal || own.normal, all.uniform || own.uniform, all.flip || own.flip,
           all.rest || own.rest};
  }
  return all;
}

std::vector<StreamKey> distinct_keys(std::span<const Assignment> members) {
  std::vector<StreamKey> keys;
  for (const Assignment& member : members) {
    if (std::ranges::find(keys, member.trajectory->replica, &StreamKey::replica) == keys.end()) {
      keys.push_back(key_of(member));
    }
  }
  return keys;
}

void throw_if_blown_up(const Setup& setup, const Recorder& recorded) {
  const std::span<const double> q = recorded.slot("q");
  if (q.empty()) return;
  const bool is_too_long = q[0] > kDivergenceThreshold;
  if (!is_too_long && !has_outgrown_data(setup, recorded, q[0])) return;
  std::string reason =
      is_too_long ? "q passed 1e100" : "the error grew to over 1e6 times that of answering 0";
  if (const Value* eta = setup.model.point.find("eta")) {
    reason += fmt::format(", so the run blew up at eta = {}. Lower eta", to_text(*eta));
    if (setup.model.point.find("eta_output") != nullptr) reason += " or eta_output";
    const Value* bias_rate = setup.model.point.find("eta_bias");
    if (bias_rate != nullptr && *bias_rate != Value(0.0)) reason += " or eta_bias";
  }
  throw Breakdown(reason);
}

void end_as_diverged(const Assignment& member, std::string reason) {
  const Setup& setup = *member.setup;
  Trajectory& trajectory = *member.trajectory;
  for (; trajectory.recorded < setup.steps.size(); ++trajectory.recorded) {
    const Recorder recorder(setup.observables, trajectory.values, trajectory.recorded);
    for (const Quantity& quantity : setup.observables) {
      if (quantity.scope != QuantitySpec::Scope::history) continue;
      std::ranges::fill(recorder.slot(quantity.name), std::numeric_limits<double>::quiet_NaN());
    }
    recorder.set("q", std::numeric_limits<double>::infinity());
  }
  trajectory.status = Status::diverged;
  trajectory.message = std::move(reason);
  trajectory.state = {};
}

void end_by_exception(const Assignment& member) {
  Trajectory& trajectory = *member.trajectory;
  try {
    throw;
  } catch (const Breakdown& breakdown) {
    end_as_diverged(member, breakdown.what());
    return;
  } catch (const std::bad_alloc&) {
    trajectory.message = "out of memory";
  } catch (const std::exception& error) {
    trajectory.message = error.what();
  } catch (...) {
    trajectory.message = "the model threw an exception of an unknown type";
  }
  trajectory.status = Status::failed;
  trajectory.state = {};
  trajectory.step = 0;
  trajectory.recorded = 0;
  for (auto& column : trajectory.values) {
    std::ranges::fill(column, std::numeric_limits<double>::quiet_NaN());
  }
}

}  // namespace learnsweep
