#include "engines/ensemble.hpp"

#include <algorithm>
#include <limits>
#include <new>

namespace learnsweep {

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
