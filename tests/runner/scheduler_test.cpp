#include "learnsweep/runner/scheduler.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

namespace learnsweep {
namespace {

Demand plain(std::size_t point, std::uint64_t replicas, double input_seconds, double own_seconds,
             const std::string& key = "shared") {
  return {.point = point,
          .replicas = {{0, replicas}},
          .sharing_key = key,
          .cost = {.input_seconds = input_seconds, .own_seconds = own_seconds},
          .result_bytes = 1000};
}

std::vector<Demand> family(std::size_t points, std::uint64_t replicas, double input, double own) {
  std::vector<Demand> demands;
  for (std::size_t point = 0; point < points; ++point) {
    demands.push_back(plain(point, replicas, input, own));
  }
  return demands;
}

std::vector<Block> deal_stage(Scheduler& scheduler) {
  std::vector<Block> blocks;
  while (auto block = scheduler.next()) blocks.push_back(*block);
  return blocks;
}

std::set<std::size_t> points_of(const std::vector<Block>& blocks) {
  std::set<std::size_t> points;
  for (const Block& block : blocks) {
    for (const Tile& tile : block.tiles) points.insert(tile.points.begin(), tile.points.end());
  }
  return points;
}

TEST(Scheduler, AFlowFamilyGetsItsTheoryInOneBlock) {
  std::vector<Demand> demands = family(6, 0, 0, 0);
  for (Demand& demand : demands) {
    demand.theory = true;
    demand.theory_seconds = 1;
    demand.flow_family = demand.point % 3;
  }
  Scheduler scheduler(demands, {.ranks = 8});
  EXPECT_EQ(scheduler.theory_seconds(), 4);
  std::vector<std::vector<std::size_t>> tiles;
  for (const Block& block : deal_stage(scheduler)) tiles.push_back(block.tiles.at(0).points);
  EXPECT_EQ(tiles, (std::vector<std::vector<std::size_t>>{{0}, {1, 4}, {2, 5}, {3}}));
}

TEST(Scheduler, SharesLanesOutOnlyIfCoresWouldIdle) {
  std::vector<Demand> demands = family(1, 32, 10, 10);
  demands[0].granule = 32;
  for (const auto& [ranks, lanes] : {std::pair(1U, 32U), {2U, 16U}, {4U, 8U}, {64U, 8U}}) {
    Scheduler scheduler(demands, {.ranks = ranks});
    const std::vector<Block> blocks = deal_stage(scheduler);
    EXPECT_EQ(blocks.size(), 32 / lanes) << ranks;
    for (const Block& block : blocks) EXPECT_EQ(block.tiles.at(0).replicas.size(), lanes);
  }
}

struct RandomSweep {
  explicit RandomSweep(unsigned seed) : random(seed) {
    resources = {.ranks = 1 + below(40), .threads = 1 + below(4), .memory = spread(1e6, 1e10)};
    const std::size_t points = 1 + below(60);
    for (std::size_t point = 0; point < points; ++point) demands.push_back(demand(point));
  }

  std::size_t below(std::size_t end) { return random() % end; }
  double spread(double low, double high) {
    return low * std::pow(high / low, static_cast<double>(below(1000)) / 1000);
  }
  Demand demand(std::size_t point) {
    const std::size_t group = below(4);
    const double scale = std::pow(30.0, static_cast<double>(group)) * 1e-4;
    Demand made = plain(point, 64, scale, scale * spread(0.05, 5), std::to_string(group));
    made.granule = group % 2 == 0 ? 16 : 1;
    made.theory = below(2) == 0;
    made.theory_seconds = 1e-3;
    made.strikes = below(5) == 0 ? static_cast<int>(below(4)) : 0;
    made.cost.input_bytes = 1e3 * static_cast<double>(group);
    made.cost.working_bytes = spread(10, 1e7);
    made.result_bytes = spread(100, 2e7);
    if (below(3) == 0) made.replicas = {{below(5), 5 + below(20)}, {30, 30 + below(70)}};
    return made;
  }

  std::mt19937_64 random;
  Resources resources;
  std::vector<Demand> demands;
};

TEST(Scheduler, DealsEverythingOnceAndWithinItsBounds) {
  constexpr std::uint64_t kTheory = 1000;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const RandomSweep sweep(seed);
    std::vector<std::pair<std::size_t, std::uint64_t>> wanted;
    std::vector<std::pair<std::size_t, std::uint64_t>> dealt;
    for (const Demand& demand : sweep.demands) {
      for (const auto [first, end] : demand.replicas) {
        for (auto replica = first; replica < end; ++replica) {
          wanted.emplace_back(demand.point, replica);
        }
      }
      if (demand.theory) wanted.emplace_back(demand.point, kTheory);
    }

    Scheduler scheduler(sweep.demands, sweep.resources);
    for (int strikes = 0;; scheduler.open_next_stage()) {
      for (const Block& block : deal_stage(scheduler)) {
        std::size_t trajectories = 0;
        for (const Tile& tile : block.tiles) {
          trajectories += tile.points.size() * tile.replicas.size();
          for (const std::size_t point : tile.points) {
            ASSERT_EQ(sweep.demands[point].strikes, strikes);
            if (tile.is_theory()) dealt.emplace_back(point, kTheory);
            for (auto replica = tile.replicas.first; replica < tile.replicas.end; ++replica) {
              ASSERT_EQ(sweep.demands[point].sharing_key,
                        sweep.demands[tile.points[0]].sharing_key);
              dealt.emplace_back(point, replica);
            }
          }
        }
        if (trajectories <= 1) continue;
        ASSERT_LE(block.result_bytes, kBlockResultBytes);
        ASSERT_LE(block.bytes() * static_cast<double>(sweep.resources.threads),
                  sweep.resources.memory);
      }
      const auto following = scheduler.next_stage_strikes();
      if (!following) break;
      ASSERT_GE(*following, strikes);
      strikes = *following;
    }
    std::ranges::sort(dealt);
    ASSERT_EQ(dealt, wanted);
    EXPECT_EQ(scheduler.remaining_seconds(), 0);
  }
}

TEST(Scheduler, KeepsAsMuchOfAPoolAsThereIsRoomFor) {
  Demand demand = plain(0, 1, 1, 1);
  demand.cost.pool_bytes = 1e8;
  const Block roomy = Scheduler({demand}, {.memory = 1e9}).next().value_or(Block());
  EXPECT_GE(roomy.pool_bytes, 1e8);
  EXPECT_GE(roomy.bytes(), 1e8);
  const Block tight = Scheduler({demand}, {.memory = 1e7}).next().value_or(Block());
  EXPECT_GT(tight.pool_bytes, 1e6);
  EXPECT_LE(tight.pool_bytes, tight.bytes());
  EXPECT_LE(tight.bytes(), 1e7);
}

TEST(Scheduler, DealsTheDearestFirst) {
  Scheduler scheduler({plain(0, 2, 1, 1, "a"), plain(1, 2, 100, 100, "b"), plain(2, 2, 9, 9, "c")},
                      {.ranks = 4});
  std::vector<std::size_t> order;
  for (const Block& block : deal_stage(scheduler)) order.push_back(block.tiles[0].points[0]);
  EXPECT_THAT(order, testing::ElementsAre(1, 1, 2, 2, 0, 0));
}

TEST(Scheduler, SharesInputsWhenThereIsWorkForAll) {
  const SweepCost cost = cost_of(family(8, 100, 1, 0.25), {.ranks = 4});
  EXPECT_NEAR(cost.core_seconds, 100 * (1 + 8 * 0.25), 0.1);
  EXPECT_NEAR(cost.wall_seconds, cost.core_seconds / 4, 0.1);
}

TEST(Scheduler, GivesUpSharingRatherThanLeaveRanksIdle) {
  EXPECT_NEAR(cost_of(family(8, 1, 100, 25), {.ranks = 8}).wall_seconds, 125, 0.1);
  EXPECT_NEAR(cost_of(family(8, 2, 100, 25), {.ranks = 2}).wall_seconds, 300, 0.1);
}

TEST(Scheduler, KeepsLanesFull) {
  Demand demand = plain(0, 1000, 0.01, 0.01);
  demand.granule = 16;
  Scheduler scheduler({demand}, {.ranks = 3});
  for (const Block& block : deal_stage(scheduler)) {
    for (const Tile& tile : block.tiles) {
      EXPECT_TRUE(tile.replicas.size() % 16 == 0 || tile.replicas.end == 1000);
    }
  }
}

TEST(Scheduler, GathersCheapTilesIntoOneBlock) {
  std::vector<Demand> demands;
  for (std::size_t point = 0; point < 1000; ++point) {
    demands.push_back(plain(point, 1, 1e-5, 1e-5, std::to_string(point)));
  }
  EXPECT_LE(cost_of(demands, {}).blocks, 2);
}

TEST(Scheduler, PutsSuspectsLastAndThenAlone) {
  std::vector<Demand> demands = family(6, 4, 1, 0.1);
  demands[0].strikes = 3;
  demands[1].strikes = demands[2].strikes = 2;
  demands[3].strikes = demands[4].strikes = 1;
  Scheduler scheduler(demands, {.ranks = 2});
  std::vector<std::set<std::size_t>> stages{points_of(deal_stage(scheduler))};
  while (scheduler.next_stage_strikes()) {
    scheduler.open_next_stage();
    stages.push_back(points_of(deal_stage(scheduler)));
  }
  EXPECT_EQ(stages, (std::vector<std::set<std::size_t>>{{5}, {3, 4}, {1}, {2}, {0}}));
}

TEST(Scheduler, BalancesThoughTheEstimatesAreWrongByAFactorOfTwo) {
  std::mt19937_64 random(7);
  std::vector<Demand> demands;
  std::vector<double> error;
  for (std::size_t point = 0; point < 40; ++point) {
    const double seconds = std::pow(10.0, static_cast<double>(point % 5) - 4);
    demands.push_back(plain(point, 200, seconds, seconds / 3, std::to_string(point % 5)));
    error.push_back(std::exp2(static_cast<double>(random() % 201) / 100 - 1));
  }
  Scheduler scheduler(demands, {.ranks = 8});
  std::vector<double> ends(8);
  double total = 0;
  for (const Block& block : deal_stage(scheduler)) {
    const double seconds = block.seconds * error[block.tiles[0].points[0]];
    *std::ranges::min_element(ends) += seconds;
    total += seconds;
  }
  EXPECT_GT(total / 8 / std::ranges::max(ends), 0.97);
}

TEST(Scheduler, PricesAnEnormousSweepWithoutCuttingItAll) {
  const SweepCost cost = cost_of({plain(0, 1'000'000'000'000, 50, 50)}, {.ranks = 10});
  EXPECT_NEAR(cost.core_seconds, 1e14, 1e8);
  EXPECT_NEAR(cost.wall_seconds, 1e13, 1e7);
}

}  // namespace
}  // namespace learnsweep
