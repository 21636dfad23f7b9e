#include "cli/job_estimate.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/forecast.hpp"
#include "models/catalog/point_index.hpp"
#include "models/catalog/rounding.hpp"
#include "store/precision.hpp"
#include "text/phrases.hpp"

namespace learnsweep::cli {
namespace {

std::uint64_t finished_among_first(const ResultsReader& results, std::size_t point,
                                   std::uint64_t replicas) {
  std::vector<Status> statuses = results.statuses(point);
  statuses.resize(std::min<std::size_t>(statuses.size(), replicas));
  const Counts counts = count_statuses(statuses);
  return counts.done + counts.diverged;
}

/// Takes what a stored point has finished from a request for it, and adds a doubling that is due.
void deduct_finished(const ResultsReader& results, std::size_t point, Request& request) {
  if (request.precision > 0 && request.replicas <= results.layout().requests[point].replicas) {
    const std::uint64_t next = standing_of(results, point, request).next_replicas;
    request.replicas = std::max(request.replicas, std::min(next, request.max_replicas));
  }
  const std::uint64_t finished = finished_among_first(results, point, request.replicas);
  request.replicas -= finished;
  request.max_replicas -= std::min(finished, request.max_replicas);
}

std::string describe_allocation(const Allocation& allocation) {
  std::string text =
      allocation.ranks ? counted(*allocation.ranks, "rank") : "ranks as SLURM decides,";
  text +=
      " with " + counted(allocation.cpus_per_rank, "CPU") + (allocation.ranks == 1U ? "" : " each");
  const auto bytes =
      allocation.bytes_per_cpu ? allocation.bytes_per_cpu : allocation.bytes_per_node;
  if (!bytes) {
    text += ", the default memory";
  } else if (std::isinf(*bytes)) {
    text += ", all memory";
  } else {
    text +=
        fmt::format(", {} per {}", format_bytes(*bytes), allocation.bytes_per_cpu ? "CPU" : "node");
  }
  if (!allocation.seconds) return text + ", the default time";
  return text + (std::isinf(*allocation.seconds) ? ", no time limit"
                                                 : ", " + format_duration(*allocation.seconds));
}

std::string describe_cost(const Forecast& forecast, const Allocation& allocation,
                          double rank_bytes) {
  std::string text = fmt::format("{}, about {:.3g} core-hours, at least {} per rank",
                                 counted(forecast.trajectories, "trajectory", "trajectories"),
                                 forecast.cost.core_seconds / 3600, format_bytes(rank_bytes));
  if (!allocation.ranks) return text;
  text += fmt::format("; {} on {}", format_duration(forecast.cost.wall_seconds),
                      counted(forecast.ranks, "core"));
  if (allocation.seconds && forecast.cost.wall_seconds > *allocation.seconds) {
    text += fmt::format(", in {:.0f} allocations",
                        std::ceil(forecast.cost.wall_seconds / *allocation.seconds));
  }
  return text;
}

/// What follows "the point needs so much memory"; empty if there is enough.
std::string memory_shortage(double needed, const Allocation& allocation,
                            const RunOptions& options) {
  const auto too_little = [](double bytes, std::string_view remedy) {
    return fmt::format("but a rank will have {}, so it would fail. {}", format_bytes(bytes),
                       remedy);
  };
  if (options.memory && needed > *options.memory)
    return too_little(*options.memory, "Raise --memory");
  const auto cpus = static_cast<double>(allocation.cpus_per_rank);
  const std::string ask = fmt::format("Give sbatch --mem-per-cpu={:.0f}M or more",
                                      std::ceil(1.1 * needed / cpus / (1 << 20)));
  if (allocation.bytes_per_cpu) {
    const double bytes = *allocation.bytes_per_cpu * cpus;
    return needed > bytes ? too_little(bytes, ask) : "";
  }
  if (!allocation.bytes_per_node) {
    constexpr double kUsualDefault = 1 << 30;
    return needed > kUsualDefault * cpus ? "and the site's default may be less. " + ask : "";
  }
  const double bytes = *allocation.bytes_per_node;
  const double share = bytes / static_cast<double>(allocation.ranks_per_node.value_or(1));
  if (needed > share) return too_little(share, ask + ", in place of --mem");
  if (allocation.ranks_per_node ||
      needed * static_cast<double>(allocation.ranks.value_or(1)) <= bytes) {
    return "";
  }
  return fmt::format("so it would fail on a node with more than {}. {}, in place of --mem",
                     counted(static_cast<std::uint64_t>(bytes / needed), "rank"), ask);
}

/// A core is of use if it has a second of work, and the longest block does not leave it waiting.
void warn_of_idle_ranks(const Forecast& forecast, std::size_t ranks, std::size_t threads) {
  constexpr std::size_t kExcess = 4;
  const double cores = forecast.cost.core_seconds / std::max(forecast.cost.wall_seconds, 1.0);
  const auto useful =
      static_cast<std::size_t>(std::max(1.0, std::round(cores / static_cast<double>(threads))));
  if (ranks <= kExcess * useful) return;
  print_warning(
      fmt::format("the job asks for {} ranks, but has work for about {}. The rest would be "
                  "idle: give sbatch --ntasks={}",
                  ranks, useful, useful));
}

}  // namespace

Sweep work_of_run(Sweep sweep, const ResultsReader& results) {
  const Layout& layout = results.layout();
  const auto end_of = [](const Request& request, const Protocol& protocol) {
    return std::min(request.alpha_max, protocol.alpha.back());
  };
  PointIndex index;
  for (const Request& request : layout.requests) index.survey(request.point);
  for (const Request& request : sweep.requests) index.survey(request.point);
  for (std::size_t i = 0; i < layout.requests.size(); ++i) index.enter(layout.requests[i].point, i);
  for (Request& request : sweep.requests) {
    const std::optional<std::size_t> point = index.find(request.point);
    if (!point) continue;
    const double wanted = end_of(request, sweep.protocol);
    const double reached = end_of(layout.requests[*point], layout.protocol);
    if (wanted <= reached || same_number(wanted, reached)) {
      deduct_finished(results, *point, request);
    }
  }
  std::erase_if(sweep.requests, [](const Request& request) { return request.replicas == 0; });
  return sweep;
}

Sweep work_of_rerun(const Catalog& catalog, const ResultsReader& results,
                    const std::optional<std::vector<std::size_t>>& chosen) {
  const Layout& layout = results.layout();
  Sweep work{.protocol = layout.protocol};
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    Request request = layout.requests[point];
    if (chosen && !std::ranges::binary_search(*chosen, point)) continue;
    if (!chosen) deduct_finished(results, point, request);
    if (request.replicas == 0) continue;
    try {
      static_cast<void>(catalog.build(request.point, layout.protocol.record));
    } catch (const std::exception&) {
      continue;  // the job says why it cannot compute this point, and spends no time on it
    }
    work.requests.push_back(std::move(request));
  }
  return work;
}

void print_job_estimate(const Catalog& catalog, const Sweep& work, bool keep_state,
                        const Allocation& allocation, const RunOptions& options) {
  fmt::print(stderr, "learnsweep: allocation: {}\n", describe_allocation(allocation));
  if (work.requests.empty()) {
    fmt::print(stderr, "learnsweep: cost: no trajectory is left to compute\n");
    return;
  }
  constexpr std::size_t kMostCores = 1 << 20;  // the forecast holds a number for each
  const std::size_t ranks = allocation.ranks.value_or(1);
  const std::size_t threads = options.threads ? std::min(static_cast<std::size_t>(*options.threads),
                                                         allocation.cpus_per_rank)
                                              : allocation.cpus_per_rank;
  const std::size_t cores = std::min(ranks * threads, kMostCores);
  const Forecast forecast = forecast_of(catalog, work, keep_state, cores);
  const auto largest = std::ranges::max_element(forecast.demands, {}, &Demand::least_bytes);
  const double needed = largest->least_bytes();
  fmt::print(stderr, "learnsweep: cost: {}\n", describe_cost(forecast, allocation, needed));
  const std::optional<Forecast> greatest = greatest_forecast_of(catalog, work, keep_state, cores);
  if (greatest) {
    fmt::print(stderr, "learnsweep: cost with max_replicas: {}\n",
               describe_cost(*greatest, allocation, needed));
  }

  if (const std::string shortage = memory_shortage(needed, allocation, options);
      !shortage.empty()) {
    print_warning(fmt::format("the point {} needs {} of memory, {}",
                              work.requests[largest->point].point.describe(), format_bytes(needed),
                              shortage));
  }
  warn_of_idle_ranks(greatest ? *greatest : forecast, ranks, threads);
}

}  // namespace learnsweep::cli
