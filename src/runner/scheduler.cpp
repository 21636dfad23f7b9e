#include "learnsweep/runner/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "learnsweep/theory/predict.hpp"

namespace learnsweep {
namespace {

/// A killed job loses at most this much a thread, or else the time since a checkpoint.
constexpr double kLongestBlockSeconds = 20;
/// A block takes at most this part of a slot's share of the remaining work, which absorbs
/// estimates that are wrong by a few times.
constexpr double kPartOfShare = 0.2;
/// More points in a tile only crowd the cache once the inputs cost this little beside them.
constexpr double kNegligibleInputs = 0.05;
constexpr std::size_t kMostPointsInTile = 32;
/// The bookkeeping of one trajectory, in time and in memory.
constexpr double kTrajectorySeconds = 2e-6;
constexpr double kTrajectoryBytes = 400;
/// A step takes as long as if this many more lanes were in use, since they wait for each other.
constexpr double kLatencyLanes = 4;
/// Fewer lanes than these are hardly faster.
constexpr std::uint64_t kFewestLanes = 8;
/// From this many strikes on, a point runs alone.
constexpr int kStrikesToIsolate = 2;

double to_double(std::uint64_t count) {
  return static_cast<double>(count);
}

/// How many items of `size` fit in `room`, up to `most`.
std::uint64_t how_many_fit(double room, double size, std::uint64_t most) {
  if (room >= size * to_double(most)) return most;
  return room <= 0 ? 0 : static_cast<std::uint64_t>(room / size);
}

/// Moves each demand for theory behind the first of its family, and lowers its cost.
void gather_flow_families(std::vector<Demand>& demands) {
  std::map<std::size_t, std::size_t> firsts;
  std::vector<std::pair<std::size_t, std::size_t>> order;
  order.reserve(demands.size());
  for (std::size_t i = 0; i < demands.size(); ++i) {
    Demand& demand = demands[i];
    const bool shares = demand.theory && demand.flow_family != 0 && demand.strikes == 0;
    const std::size_t first = shares ? firsts.try_emplace(demand.flow_family, i).first->second : i;
    if (first != i) demand.theory_seconds = demand.shared_theory_seconds;
    order.emplace_back(first, i);
  }
  if (std::ranges::is_sorted(order)) return;
  std::ranges::sort(order);
  std::vector<Demand> gathered;
  gathered.reserve(demands.size());
  for (const auto& [first, i] : order) gathered.push_back(std::move(demands[i]));
  demands = std::move(gathered);
}

}  // namespace

double Demand::least_bytes() const {
  return cost.data_bytes + cost.input_bytes + cost.working_bytes + result_bytes;
}

Demand demand_of(std::size_t point, const Setup& setup, std::uint64_t replicas,
                 bool keep_full_state) {
  Demand demand{.point = point,
                .replicas = {{0, replicas}},
                .theory = true,
                .sharing_key = setup.sharing_key(),
                .granule = setup.replica_granule(),
                .cost = estimate(setup)};
  demand.theory_seconds = theory_seconds(setup);
  demand.flow_family = flow_family(setup);
  if (demand.flow_family != 0) demand.shared_theory_seconds = theory_seconds(setup, true);
  const bool keeps_state = keep_full_state || setup.model.engine == Engine::reduced;
  // A state that is kept fills the room for saving, and then stays with the results.
  const double kept_bytes = keeps_state ? to_double(demand.cost.state_size) * sizeof(double) : 0;
  demand.cost.working_bytes -= kept_bytes;
  demand.result_bytes = kTrajectoryBytes + demand.cost.history_bytes + kept_bytes;
  return demand;
}

double Resources::shortest_block_seconds() const {
  return std::max(0.02, 2e-4 * to_double(slots()));
}

double Resources::lookahead_seconds() const {
  return 0.03 + 2e-5 * to_double(slots());
}

std::uint64_t Scheduler::Bundle::granules() const {
  return (replicas.size() + granule - 1) / granule;
}

double Scheduler::Bundle::seconds() const {
  return granule_seconds * to_double(granules());
}

bool Scheduler::Bundle::operator<(const Bundle& other) const {
  return std::tie(granule_seconds, other.members.front()->point, other.replicas) <
         std::tie(other.granule_seconds, members.front()->point, replicas);
}

Scheduler::Scheduler(std::vector<Demand> demands, const Resources& resources)
    : demands_(std::move(demands)),
      resources_(resources),
      slot_ends_(std::greater<>(), std::vector<double>(resources.slots())) {
  std::map<std::pair<int, std::size_t>, std::vector<const Demand*>, std::greater<>> stages;
  stages[{0, 0}];
  gather_flow_families(demands_);
  for (const Demand& demand : demands_) {
    if (demand.theory) theory_seconds_ += demand.theory_seconds;
    const bool alone = demand.strikes >= kStrikesToIsolate;
    stages[{demand.strikes, alone ? demand.point : 0}].push_back(&demand);
  }
  for (const auto& [key, members] : stages) {
    later_.push_back(plan_stage(members));
    later_.back().strikes = key.first;
    later_seconds_ += later_.back().seconds;
  }
  open_next_stage();
}

Scheduler::Stage Scheduler::plan_stage(const std::vector<const Demand*>& members) const {
  Stage stage;
  std::map<std::pair<std::string_view, ReplicaRange>, std::vector<const Demand*>> groups;
  for (const Demand* demand : members) {
    if (demand->theory) stage.theory.push_back(demand);
    for (const ReplicaRange& range : demand->replicas) {
      if (range.size() > 0) groups[{demand->sharing_key, range}].push_back(demand);
    }
  }
  std::ranges::reverse(stage.theory);
  for (const Demand* demand : stage.theory) stage.seconds += demand->theory_seconds;
  for (auto& [key, sharing] : groups) bundle_up(std::move(sharing), key.second, stage);
  return stage;
}

void Scheduler::bundle_up(std::vector<const Demand*> sharing, ReplicaRange replicas,
                          Stage& stage) const {
  // Points of like length go together, since a tile draws inputs until its longest point ends.
  std::ranges::stable_sort(sharing, std::greater<>(), [](const Demand* demand) {
    return std::pair(demand->cost.input_seconds, demand->cost.own_seconds);
  });
  const double thread_bytes = resources_.memory / to_double(resources_.threads);
  for (auto first = sharing.begin(); first != sharing.end();) {
    const Demand& longest = **first;
    const double lanes = to_double(std::min<std::uint64_t>(longest.granule, replicas.size()));
    const auto left = static_cast<std::size_t>(sharing.end() - first);
    double own_seconds = 0;
    double bytes = longest.cost.input_bytes;
    double result_bytes = 0;
    std::size_t count = 0;
    for (; count < std::min(left, kMostPointsInTile); ++count) {
      const Demand& demand = *first[static_cast<std::ptrdiff_t>(count)];
      bytes += lanes * (demand.cost.working_bytes + demand.result_bytes);
      result_bytes += lanes * demand.result_bytes;
      const bool gains = own_seconds * kNegligibleInputs < longest.cost.input_seconds;
      if (count > 0 && (!gains || bytes > thread_bytes || result_bytes > kBlockResultBytes)) break;
      own_seconds += demand.cost.own_seconds;
    }
    if (count < left && left < 2 * count) count = (left + 1) / 2;  // 33 is 17 + 16, not 32 + 1
    const auto last = first + static_cast<std::ptrdiff_t>(count);
    stage.bundles.push_back(make_bundle({first, last}, replicas));
    stage.seconds += stage.bundles.back().seconds();
    first = last;
  }
}

Scheduler::Bundle Scheduler::make_bundle(std::vector<const Demand*> members, ReplicaRange replicas,
                                         std::uint64_t most_lanes) const {
  Bundle bundle{.members = std::move(members), .replicas = replicas};
  const std::uint64_t full = std::max<std::size_t>(1, bundle.members.front()->granule);
  const std::uint64_t lanes = std::min(full, most_lanes);
  double input_seconds = 0;
  double input_bytes = 0;
  double own_seconds = 0;
  for (const Demand* demand : bundle.members) {
    input_seconds = std::max(input_seconds, demand->cost.input_seconds);
    input_bytes = std::max(input_bytes, demand->cost.input_bytes);
    own_seconds += demand->cost.own_seconds + kTrajectorySeconds;
    bundle.working_bytes += demand->cost.working_bytes;
    bundle.result_bytes += demand->result_bytes;
    bundle.state_bytes +=
        to_double(demand->cost.state_size * sizeof(double)) + demand->cost.history_bytes;
  }
  const double room = resources_.memory / to_double(resources_.threads) - input_bytes;
  bundle.granule = std::max<std::uint64_t>(
      1, std::min(how_many_fit(room, bundle.working_bytes + bundle.result_bytes, lanes),
                  how_many_fit(kBlockResultBytes, bundle.result_bytes, lanes)));
  const double used = to_double(std::min(bundle.granule, replicas.size()));
  bundle.granule_seconds = (input_seconds + own_seconds) * to_double(full) *
                           (used + kLatencyLanes) / (to_double(full) + kLatencyLanes);
  const double spare = std::max(room - (bundle.working_bytes + bundle.result_bytes) * used, 0.0);
  bundle.pool_bytes = std::min(bundle.members.front()->cost.pool_bytes * used, spare / 2);
  bundle.working_bytes = input_bytes + bundle.pool_bytes + bundle.working_bytes * used;
  return bundle;
}

std::optional<int> Scheduler::next_stage_strikes() const {
  return later_.empty() ? std::nullopt : std::optional(later_.back().strikes);
}

void Scheduler::open_next_stage() {
  Stage stage = std::move(later_.back());
  later_.pop_back();
  later_seconds_ = later_.empty() ? 0 : later_seconds_ - stage.seconds;
  for (Bundle& bundle : stage.bundles) push(std::move(bundle));
  theory_.insert(theory_.begin(), stage.theory.begin(), stage.theory.end());
  for (const Demand* demand : stage.theory) stage_seconds_ += demand->theory_seconds;
}

void Scheduler::push(Bundle bundle) {
  if (bundle.replicas.size() == 0) return;
  stage_seconds_ += bundle.seconds();
  queue_.push_back(std::move(bundle));
  std::push_heap(queue_.begin(), queue_.end());
}

Scheduler::Bundle Scheduler::pop() {
  std::pop_heap(queue_.begin(), queue_.end());
  Bundle bundle = std::move(queue_.back());
  queue_.pop_back();
  stage_seconds_ = std::max(0.0, stage_seconds_ - bundle.seconds());
  return bundle;
}

/// Sharing inputs saves core time, but not if the other slots must then wait for one long tile.
/// Such a tile is halved along its lanes, and then along its points.
void Scheduler::split_while_too_long() {
  while (true) {
    const Bundle& dearest = queue_.front();
    const double even_end = (dealt_seconds_ + stage_seconds_) / to_double(resources_.slots());
    const double room = 1.02 * std::max(even_end, latest_end_) - slot_ends_.top();
    const std::uint64_t lanes = std::min(dearest.granule, dearest.replicas.size());
    if ((dearest.members.size() == 1 && lanes <= kFewestLanes) ||
        dearest.granule_seconds <= room + resources_.shortest_block_seconds()) {
      return;
    }
    Bundle whole = pop();
    const ReplicaRange head{whole.replicas.first,
                            std::min(whole.replicas.end, whole.replicas.first + whole.granule)};
    if (lanes > kFewestLanes) {
      push(make_bundle(whole.members, head, std::bit_ceil(lanes) / 2));
    } else {
      const auto middle =
          whole.members.begin() + static_cast<std::ptrdiff_t>(whole.members.size() / 2);
      push(make_bundle({whole.members.begin(), middle}, head));
      push(make_bundle({middle, whole.members.end()}, head));
    }
    whole.replicas.first = head.end;
    push(std::move(whole));
  }
}

std::uint64_t Scheduler::most_replicas(const Bundle& bundle, const Block& block) const {
  const double room = resources_.memory / to_double(resources_.threads) -
                      std::max(block.working_bytes, bundle.working_bytes);
  return how_many_fit(std::min(room, kBlockResultBytes) - block.result_bytes, bundle.result_bytes,
                      bundle.replicas.size());
}

bool Scheduler::add_tile(Block& block) {
  split_while_too_long();
  const double shortest = resources_.shortest_block_seconds();
  const double share = stage_seconds_ / to_double(resources_.slots());
  const double target = std::max(shortest, std::min(kPartOfShare * share, kLongestBlockSeconds));

  const Bundle& dearest = queue_.front();
  const std::uint64_t fitting = most_replicas(dearest, block);
  const std::uint64_t granules =
      std::min(how_many_fit(target - block.seconds, dearest.granule_seconds, dearest.granules()),
               fitting == dearest.replicas.size() ? dearest.granules() : fitting / dearest.granule);
  if (granules == 0 && !block.tiles.empty()) return false;

  Bundle bundle = pop();
  const std::uint64_t taken = std::max<std::uint64_t>(granules, 1);
  const std::uint64_t count = std::min(taken * bundle.granule, bundle.replicas.size());
  Tile tile{.replicas = {bundle.replicas.first, bundle.replicas.first + count}};
  for (const Demand* demand : bundle.members) tile.points.push_back(demand->point);
  block.tiles.push_back(std::move(tile));
  block.seconds += bundle.granule_seconds * to_double(taken);
  // One limit serves all tiles, so it is the least of those that want more.
  if (bundle.pool_bytes <
      bundle.members.front()->cost.pool_bytes * to_double(std::min(count, bundle.granule)))
    block.pool_bytes = std::min(block.pool_bytes, bundle.pool_bytes);
  block.working_bytes = std::max(block.working_bytes, bundle.working_bytes);
  block.result_bytes += bundle.result_bytes * to_double(count);
  block.checkpoint_bytes = std::max(
      block.checkpoint_bytes, bundle.state_bytes * to_double(std::min(count, bundle.granule)));
  bundle.replicas.first += count;
  push(std::move(bundle));
  return true;
}

void Scheduler::add_theory(Block& block) {
  // The cost of a theory varies widely, so each slot gets several helpings.
  const std::size_t helping = 1 + theory_.size() / (4 * resources_.slots());
  Tile tile;
  std::size_t family = 0;
  while (!theory_.empty() && block.result_bytes < kBlockResultBytes / 2) {
    const bool has_room =
        tile.points.size() < helping && block.seconds < resources_.shortest_block_seconds();
    if (!has_room && (family == 0 || theory_.back()->flow_family != family)) break;
    family = theory_.back()->flow_family;
    tile.points.push_back(theory_.back()->point);
    block.seconds += theory_.back()->theory_seconds;
    block.result_bytes += theory_.back()->cost.history_bytes;
    theory_.pop_back();
  }
  block.tiles.push_back(std::move(tile));
  stage_seconds_ = std::max(0.0, stage_seconds_ - block.seconds);
}

std::optional<Block> Scheduler::next() {
  Block block;
  // Theory goes first: its cost is the least certain, and a file in progress is of more use with
  // it.
  if (!theory_.empty()) {
    add_theory(block);
  } else {
    while (!queue_.empty() && block.seconds < resources_.shortest_block_seconds() &&
           add_tile(block)) {
    }
  }
  if (queue_.empty() && theory_.empty()) stage_seconds_ = 0;
  if (block.tiles.empty()) return std::nullopt;

  const double end = slot_ends_.top() + block.seconds;
  slot_ends_.pop();
  slot_ends_.push(end);
  latest_end_ = std::max(latest_end_, end);
  dealt_seconds_ += block.seconds;
  return block;
}

SweepCost cost_of(std::vector<Demand> demands, const Resources& resources) {
  // A sweep of any size must be priced at once, so the blocks past these count as one even heap.
  constexpr std::size_t kMostBlocksToCut = 200'000;
  double data_bytes = 0;
  for (const Demand& demand : demands) data_bytes = std::max(data_bytes, demand.cost.data_bytes);
  Scheduler scheduler(std::move(demands), resources);
  SweepCost cost;
  double largest = 0;
  while (cost.blocks < kMostBlocksToCut) {
    if (const auto block = scheduler.next()) {
      cost.core_seconds += block->seconds;
      largest = std::max(largest, block->bytes());
      ++cost.blocks;
    } else if (scheduler.next_stage_strikes()) {
      scheduler.open_next_stage();
    } else {
      break;
    }
  }
  cost.core_seconds += scheduler.remaining_seconds();
  cost.wall_seconds =
      std::max(scheduler.planned_seconds(), cost.core_seconds / to_double(resources.slots()));
  const double busy = to_double(std::min(resources.threads, cost.blocks));
  cost.rank_bytes = data_bytes + std::max(largest, std::min(largest * busy, resources.memory));
  return cost;
}

}  // namespace learnsweep
