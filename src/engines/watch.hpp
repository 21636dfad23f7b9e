#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engines/ensemble.hpp"
#include "models/measure/condition.hpp"

namespace learnsweep {

/// Says when the members of an ensemble are due for a test of their `until`.
class Watch {
 public:
  /// The first tests are at `step` or later.
  Watch(std::span<const Assignment> members, const Ensemble& ensemble, std::int64_t step);

  [[nodiscard]] std::int64_t next_test() const { return next_test_; }
  /// Moves on from `next_test`, and lists the pending members whose condition may hold there. The
  /// list is valid until the next call.
  std::span<const std::size_t> suspects();

 private:
  struct Group {
    const Setup* setup;
    std::int64_t next_test;
    std::optional<Condition::Screen> screen;
    std::vector<std::size_t> members;
    std::vector<std::size_t> lanes;
    std::size_t lane_count = 0;
  };

  void look_at(Group& group);

  std::span<const Assignment> members_;
  std::vector<Group> groups_;
  std::vector<std::size_t> suspects_;
  std::int64_t next_test_ = kNever;
};

}  // namespace learnsweep
