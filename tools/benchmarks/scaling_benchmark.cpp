// How far does one master scale? This measures what a block and a commit cost the real master, and
// then drives the real scheduler with simulated ranks at those costs.
//
//   mpirun -n 2 scaling_benchmark [SIMULATED_RANKS]
//
// Rank 1 stands for many workers, so that real MPI messages are paid for. The results file is made
// in the current folder: run it on the file system that you want to know about.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <limits>
#include <queue>
#include <random>

#include "learnsweep/runner/launch.hpp"
#include "runner/master.hpp"

namespace learnsweep::runner {
namespace {

constexpr double kHour = 3600;

/// 320 points, whose trajectories differ in cost by a factor 10⁴ and more.
Sweep mixed_sweep(const Catalog& catalog, std::uint64_t replicas, double alpha) {
  const std::string text = fmt::format(R"(
replicas: {}
alpha: [0, {}]
sweep:
  - {{task: perceptron, learner: [perceptron, adatron], engine: full, N: [100, 1000, 10000, 30000],
     noise: [0, 0.1, 0.3, 0.5], eta: [0.25, 0.5, 1, 2]}}
  - {{task: perceptron, learner: [perceptron, adatron], N: [1e3, 1e4, 1e5, 1e6, 1e7, 3e7],
     noise: [0, 0.1, 0.3, 0.5], eta: [0.25, 0.5, 1, 2]}}
)",
                                       replicas, alpha);
  return parse_sweep(catalog, text, "mixed.yaml");
}

std::vector<Demand> demands_of(const Catalog& catalog, const Sweep& sweep) {
  std::vector<Demand> demands;
  for (const Request& request : sweep.requests) {
    demands.push_back(
        demand_of(demands.size(), Setup(catalog, sweep.protocol, request), request.replicas));
  }
  return demands;
}

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// Answers each order at once, as a rank that writes its own histories would in the end.
void stand_in_for_workers(Communicator& communicator) {
  communicator.send(0, Ask{64});
  while (true) {
    auto envelope = communicator.receive();
    if (!envelope || std::holds_alternative<Beat>(envelope->message)) continue;
    const auto* order = std::get_if<Order>(&envelope->message);
    if (order == nullptr) break;
    Delivery delivery{.order = order->id, .written = true, .last = true};
    for (const Tile& tile : order->block.tiles) {
      for (const std::size_t point : tile.points) {
        for (auto replica = tile.replicas.first; replica < tile.replicas.end; ++replica) {
          delivery.trajectories.push_back(
              {.point = point, .replica = replica, .status = Status::done});
        }
      }
    }
    communicator.send(0, Pulse{order->block.seconds});
    communicator.send(0, std::move(delivery));
    communicator.send(0, Ask{1});
  }
  communicator.send(0, Bye{});
}

struct MasterCosts {
  double block = 0;       ///< of the main thread: an ask, an order, a pulse and a delivery
  double commit = 0;      ///< of the disk thread, like the next
  double trajectory = 0;  ///< one mark
};

double measure_block(const Catalog& catalog, Job& job, const Resources& resources,
                     Communicator& communicator) {
  Reporter reporter(true, true);
  Doorbell doorbell;
  Master master(catalog, job.file, plan_job(catalog, job, resources.memory), resources,
                {now(), std::numeric_limits<double>::infinity()}, communicator, reporter, doorbell);
  double busy = 0;
  double blocks = 0;
  while (!master.finished()) {
    const double start = thread_seconds();
    auto envelope = communicator.receive();
    if (!envelope) {
      master.step();
      doorbell.wait(1e-4);
      continue;
    }
    if (std::holds_alternative<Stop>(envelope->message)) envelope->message = Bye{};
    blocks += std::holds_alternative<Delivery>(envelope->message) ? 1 : 0;
    master.accept(std::move(*envelope));
    busy += thread_seconds() - start;
  }
  return busy / blocks;
}

MasterCosts measure(const Catalog& catalog, const Resources& resources,
                    Communicator& communicator) {
  constexpr std::uint64_t kReplicas = 1024;
  const std::filesystem::path path = fmt::format("scaling-benchmark-{}.h5", getpid());
  MasterCosts costs;
  {
    Job job{ResultsFile(path, catalog, mixed_sweep(catalog, kReplicas, 20))};
    const std::size_t points = job.file.layout().requests.size();
    for (std::size_t point = 0; point < points; ++point) job.parts.push_back({point, kReplicas});
    costs.block = measure_block(catalog, job, resources, communicator);

    constexpr std::uint64_t kCommits = 50;
    for (std::uint64_t replica = 0; replica < kCommits; ++replica) {
      const double start = now();
      for (std::size_t point = 0; point < points; ++point) {
        job.file.mark(point, replica, Status::pending);
      }
      const double marked = now();
      job.file.commit();
      costs.trajectory += (marked - start) / static_cast<double>(kCommits * points);
      costs.commit += (now() - marked) / kCommits;
    }
  }
  std::filesystem::remove(path);
  return costs;
}

/// Ranks ask a little before they fall idle, and the master answers one at a time. Each point's
/// true cost is its estimate times up to `error`, or divided by as much.
void simulate_ranks(std::vector<Demand> demands, const Resources& resources,
                    const MasterCosts& costs, double error) {
  constexpr double kLatency = 4e-3 + 1e-2;  // the longest sleeps of master and worker
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-1, 1);
  std::vector<double> factors(demands.size());
  for (double& factor : factors) factor = std::pow(error, exponent(random));
  // Sharing that is given up for the sake of balance counts as a loss.
  const double least_seconds = Scheduler(demands, resources).remaining_seconds();

  Scheduler scheduler(std::move(demands), resources);
  std::priority_queue<double, std::vector<double>, std::greater<>> idle_at(
      std::greater<>(), std::vector<double>(resources.ranks));
  // Each rank also sends a pulse once in ranks/1000 seconds. It is charged as a whole block.
  const double serving = costs.block / (1 - 1000 * costs.block);
  double master_free = 0;
  double disk_free = 0;
  double end = 0;
  double estimated = 0;
  double worked = 0;
  double longest = 0;
  std::size_t blocks = 0;
  while (const std::optional<Block> block = scheduler.next()) {
    const double idle = idle_at.top();
    idle_at.pop();
    master_free = std::max(master_free, idle - resources.lookahead_seconds()) + serving;
    const Tile& tile = block->tiles.front();
    const double seconds = block->seconds * factors[tile.points.front()];
    const double finish = std::max(idle, master_free + kLatency) + seconds;
    idle_at.push(finish);
    for (const Tile& part : block->tiles) {
      disk_free = std::max(disk_free, idle) +
                  costs.trajectory * static_cast<double>(part.points.size() * part.replicas.size());
    }
    end = std::max(end, finish);
    estimated += block->seconds;
    worked += seconds;
    longest = std::max(longest, seconds);
    ++blocks;
  }
  end = std::max(end, disk_free) + 2 * costs.commit;
  const double useful = worked * least_seconds / estimated;
  fmt::print(
      "simulated: {} ranks, estimates off by up to {}x: {} blocks of up to {:.0f} s, {:.0f} s, "
      "master {:.1f}% "
      "busy, efficiency {:.1f}%\n",
      resources.ranks, error, blocks, longest, end,
      100 * serving * static_cast<double>(blocks) / end,
      100 * useful / (end * static_cast<double>(resources.ranks)));
}

int benchmark(std::size_t ranks) {
  const auto world = world_of(detect_launch());
  Communicator communicator(world.get());
  if (communicator.size() != 2 || ranks == 0) {
    fmt::print(stderr, "usage: mpirun -n 2 scaling_benchmark [SIMULATED_RANKS]\n");
    return 2;
  }
  if (communicator.rank() == 1) {
    stand_in_for_workers(communicator);
    return 0;
  }
  const Catalog catalog = standard_catalog();
  const Resources resources{.ranks = ranks};
  const MasterCosts costs = measure(catalog, resources, communicator);
  fmt::print("measured: {:.1f} us a block, {:.3f} us a mark, {:.2f} ms a commit\n",
             1e6 * costs.block, 1e6 * costs.trajectory, 1e3 * costs.commit);

  // Short trajectories strain the master, and long ones the balance.
  for (const double alpha : {20.0, 200.0, 600.0}) {
    constexpr std::uint64_t kTrial = 1024;
    const auto demands = [&](std::uint64_t replicas) {
      return demands_of(catalog, mixed_sweep(catalog, replicas, alpha));
    };
    const double trial = Scheduler(demands(kTrial), resources).remaining_seconds();
    const auto replicas =
        static_cast<std::uint64_t>(std::ceil(kTrial * kHour * static_cast<double>(ranks) / trial));
    fmt::print("one hour: 320 points of {} replicas, up to alpha = {}\n", replicas, alpha);
    for (const double error : {1.0, 2.0})
      simulate_ranks(demands(replicas), resources, costs, error);
  }
  return 0;
}

}  // namespace
}  // namespace learnsweep::runner

int main(int argc, char** argv) {
  return learnsweep::runner::benchmark(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 10'000);
}
