#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <string>
#include <vector>

#include "learnsweep/engines/setup.hpp"

// Cuts a sweep into blocks and orders them. It is pure logic: no MPI, no files and no clock.

namespace learnsweep {

/// Replicas `first` to `end` − 1.
struct ReplicaRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - first; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a pointer in the implied "<=> 0"
  auto operator<=>(const ReplicaRange&) const = default;
};

/// What one point still needs.
struct Demand {
  std::size_t point = 0;  ///< the caller's own label
  std::vector<ReplicaRange> replicas;
  bool theory = false;
  /// How many jobs in a row died while they computed this point.
  int strikes = 0;

  std::string sharing_key;
  std::size_t granule = 1;
  Estimate cost;
  double theory_seconds = 0;
  double result_bytes = 0;  ///< of one finished trajectory, with the state that it keeps
  /// Unless it is 0, the points that agree in it get their theory in one block, and all but the
  /// first cost `shared_theory_seconds`.
  std::size_t flow_family = 0;
  double shared_theory_seconds = 0;

  /// The least memory in which one trajectory can run.
  [[nodiscard]] double least_bytes() const;
};

/// All of a point's first `replicas` trajectories, and its theory.
Demand demand_of(std::size_t point, const Setup& setup, std::uint64_t replicas,
                 bool keep_full_state = false);

struct Resources {
  std::size_t ranks = 1;
  std::size_t threads = 1;                                  ///< per rank
  double memory = std::numeric_limits<double>::infinity();  ///< bytes per rank

  [[nodiscard]] std::size_t slots() const { return ranks * threads; }
  /// A shorter block is not worth the master's time.
  [[nodiscard]] double shortest_block_seconds() const;
  /// A rank asks for its next block this long before it expects to need it.
  [[nodiscard]] double lookahead_seconds() const;
};

/// Points that share their inputs × a range of replicas; or, with no replicas, their theory.
struct Tile {
  std::vector<std::size_t> points;
  ReplicaRange replicas;

  [[nodiscard]] bool is_theory() const { return replicas.size() == 0; }
};

/// What one thread computes in one go. It has several tiles only if they are very cheap.
struct Block {
  std::vector<Tile> tiles;
  double seconds = 0;
  double working_bytes = 0;
  double result_bytes = 0;
  /// The most that the pools of a tile may take. It is part of `working_bytes`.
  double pool_bytes = std::numeric_limits<double>::infinity();
  double checkpoint_bytes = 0;  ///< what a stop would have to save

  [[nodiscard]] double bytes() const { return working_bytes + result_bytes; }
};

/// The results of a block stay below this, unless one trajectory alone exceeds it.
inline constexpr double kBlockResultBytes = 8 << 20;

/// Deals blocks dearest first, cutting each only when it is asked for.
///
/// Work comes in stages, so that a point that kills its rank cannot hold up the others: first the
/// points with no strike, then those with one, and then each of the rest alone.
class Scheduler {
 public:
  Scheduler(std::vector<Demand> demands, const Resources& resources);

  /// Nothing if the current stage is all dealt.
  std::optional<Block> next();
  /// The strikes of the stage that follows, if there is one.
  [[nodiscard]] std::optional<int> next_stage_strikes() const;
  void open_next_stage();

  /// Of the blocks not yet dealt, in all stages.
  [[nodiscard]] double remaining_seconds() const { return stage_seconds_ + later_seconds_; }
  /// Of all the theory, dealt or not.
  [[nodiscard]] double theory_seconds() const { return theory_seconds_; }
  /// When the blocks dealt so far would end, if the estimates were exact.
  [[nodiscard]] double planned_seconds() const { return latest_end_; }

 private:
  /// A tile that is not yet cut along its replicas.
  struct Bundle {
    std::vector<const Demand*> members;
    ReplicaRange replicas;
    std::uint64_t granule = 1;
    double granule_seconds = 0;
    double working_bytes = 0;
    double pool_bytes = 0;
    double result_bytes = 0;  ///< per replica
    double state_bytes = 0;   ///< per replica

    [[nodiscard]] std::uint64_t granules() const;
    [[nodiscard]] double seconds() const;
    /// The order of the queue.
    bool operator<(const Bundle& other) const;
  };
  struct Stage {
    int strikes = 0;
    std::vector<Bundle> bundles;
    std::vector<const Demand*> theory;
    double seconds = 0;
  };

  [[nodiscard]] Stage plan_stage(const std::vector<const Demand*>& members) const;
  void bundle_up(std::vector<const Demand*> sharing, ReplicaRange replicas, Stage& stage) const;
  [[nodiscard]] Bundle make_bundle(std::vector<const Demand*> members, ReplicaRange replicas,
                                   std::uint64_t most_lanes = kMaxLanes) const;
  [[nodiscard]] std::uint64_t most_replicas(const Bundle& bundle, const Block& block) const;

  void push(Bundle bundle);
  Bundle pop();
  void split_while_too_long();
  void add_theory(Block& block);
  bool add_tile(Block& block);

  std::vector<Demand> demands_;
  Resources resources_;
  std::vector<Stage> later_;  ///< the next stage is at the back
  double later_seconds_ = 0;
  double theory_seconds_ = 0;

  std::vector<Bundle> queue_;  ///< a heap
  std::vector<const Demand*> theory_;
  double stage_seconds_ = 0;

  /// When each slot would fall free, if the estimates were exact.
  std::priority_queue<double, std::vector<double>, std::greater<>> slot_ends_;
  double dealt_seconds_ = 0;
  double latest_end_ = 0;
};

/// What a sweep costs as it is really cut. Times are for the machine at hand.
struct SweepCost {
  double core_seconds = 0;
  double wall_seconds = 0;
  double rank_bytes = 0;   ///< the largest block on every thread, as far as memory allows
  std::size_t blocks = 0;  ///< counted up to 200,000
};

SweepCost cost_of(std::vector<Demand> demands, const Resources& resources);

}  // namespace learnsweep
