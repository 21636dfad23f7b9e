#include "sweep/points.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "sweep/advice.hpp"
#include "sweep/expansion.hpp"

namespace learnsweep::sweep_file {
namespace {

/// How many points are tried in search of more faults, once there is one.
constexpr std::size_t kMostTrials = 20'000;

/// Requests in the order of their first mention. A repeated point gets the largest wishes.
class RequestSet {
 public:
  explicit RequestSet(std::vector<Request>& requests)
      : requests_(requests), indices_(ByPoint{&requests}) {}

  void add(Request request) {
    requests_.push_back(std::move(request));
    const auto [index, is_new] = indices_.insert(requests_.size() - 1);
    if (is_new) return;
    Request& first = requests_[*index];
    first.replicas = std::max(first.replicas, requests_.back().replicas);
    first.alpha_max = std::max(first.alpha_max, requests_.back().alpha_max);
    requests_.pop_back();
  }

 private:
  struct ByPoint {
    const std::vector<Request>* requests;
    bool operator()(std::size_t a, std::size_t b) const {
      return (*requests)[a].point < (*requests)[b].point;
    }
  };

  std::vector<Request>& requests_;
  std::set<std::size_t, ByPoint> indices_;
};

std::vector<Expansion> explore(const Catalog& catalog, std::span<const Grid> grids,
                               std::span<const std::string> record, Faults& faults) {
  std::vector<Expansion> expansions;
  std::size_t branches_left = kMaxBranches;
  double count = 0;
  for (const Grid& grid : grids) {
    count += expansions.emplace_back(catalog, grid, record, branches_left, faults).count();
    if (count > kMaxPoints) {
      faults.stop({grid.place, "sweep",
                   fmt::format("this grid brings the sweep to {} points, over the limit of {}",
                               count, kMaxPoints),
                   "Use fewer values, or split the sweep into several files."});
    }
  }
  return expansions;
}

/// An override goes into every grid, so it is at fault only if none uses it.
std::vector<IdleOverride> report_unused_keys(std::span<const Expansion> expansions,
                                             Faults& faults) {
  std::vector<IdleOverride> idle;
  std::map<std::string, std::size_t> idle_grids;
  for (std::size_t grid = 0; grid < expansions.size(); ++grid) {
    for (const Axis* axis : expansions[grid].unused_axes()) {
      const std::string& key = axis->key->name;
      if (!axis->place.option) {
        faults.add({axis->place, key, "no point of this grid uses this key",
                    "Remove it; \"learnsweep models\" shows which models take it."});
      } else if (++idle_grids[key] == expansions.size()) {
        faults.add({axis->place, key, "no point of the sweep uses this key",
                    "Leave it out; \"learnsweep models\" shows which models take it."});
      } else {
        idle.push_back({grid, key});
      }
    }
  }
  return idle;
}

}  // namespace

Points collect_points(const Catalog& catalog, std::span<const Grid> grids,
                      std::span<const std::string> record, Faults& faults) {
  std::vector<Expansion> expansions = explore(catalog, grids, record, faults);
  Points points;
  // This comes first so that a large sweep with such a fault is not built in vain.
  report_unused_keys(expansions, faults);
  RequestSet requests(points.requests);
  std::size_t trials_left = kMostTrials;
  for (std::size_t i = 0; i < grids.size(); ++i) {
    std::map<Expansion::Position, Point> in_order;
    Advice advice(catalog, record);
    expansions[i].build(
        [&](const Expansion::Position& position, Model&& model, bool automatic) {
          advice.note(model, automatic);
          in_order.emplace(position, std::move(model.point));
        },
        trials_left);
    for (auto& [position, point] : in_order) {
      requests.add({std::move(point), grids[i].replicas, grids[i].alpha_max});
    }
    for (const std::string& warning : advice.warnings()) {
      points.warnings.push_back(faults.describe(grids[i].place) + ": " + warning);
    }
  }
  points.idle_overrides = report_unused_keys(expansions, faults);
  return points;
}

}  // namespace learnsweep::sweep_file
