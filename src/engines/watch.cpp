#include "engines/watch.hpp"

#include <algorithm>

namespace learnsweep {

Watch::Watch(std::span<const Assignment> members, const Ensemble& ensemble, std::int64_t step)
    : members_(members) {
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Setup* setup = members[i].setup;
    if (!setup->until || !is_pending(members[i])) continue;
    const Ensemble::Seat seat = ensemble.seat_of(i);
    auto group = std::ranges::find(groups_, setup, &Group::setup);
    if (group == groups_.end()) {
      group = groups_.insert(group, {setup, setup->until->test_after(step - 1)});
      if (seat.states != nullptr) group->screen = setup->until->screen(*seat.states);
      next_test_ = std::min(next_test_, group->next_test);
    }
    group->members.push_back(i);
    group->lanes.push_back(seat.lane);
    group->lane_count = std::max(group->lane_count, seat.lane + 1);
  }
}

void Watch::look_at(Group& group) {
  const Lanes* values =
      group.screen ? &group.screen->values(group.lane_count, group.next_test) : nullptr;
  for (std::size_t n = 0; n < group.members.size(); ++n) {
    if (values != nullptr && (*values)[group.lanes[n]] == 0) continue;
    if (is_pending(members_[group.members[n]])) suspects_.push_back(group.members[n]);
  }
}

std::span<const std::size_t> Watch::suspects() {
  suspects_.clear();
  const std::int64_t now = std::exchange(next_test_, kNever);
  for (Group& group : groups_) {
    if (group.next_test == now) {
      look_at(group);
      group.next_test = group.setup->until->test_after(now);
    }
    next_test_ = std::min(next_test_, group.next_test);
  }
  return suspects_;
}

}  // namespace learnsweep
