#include "sweep/points.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "models/catalog/point_index.hpp"
#include "sweep/advice.hpp"
#include "sweep/expansion.hpp"

namespace learnsweep::sweep_file {
namespace {

/// How many points are tried in search of more faults, once there is one.
constexpr std::size_t kMostTrials = 20'000;

/// In the order of their first mention. A repeated point gets the largest wishes.
void add_distinct(const Catalog& catalog, std::span<const std::string> record,
                  std::vector<std::pair<Mention, Request>>&& mentions, Points& points) {
  PointIndex index;
  for (const auto& [mention, request] : mentions) index.survey(request.point);
  std::vector<Request>& requests = points.requests;
  requests.reserve(mentions.size());
  points.first_mentions.reserve(mentions.size());
  PointPacker packer;
  for (auto& [mention, request] : mentions) {
    const std::size_t number = index.enter(request.point, requests.size());
    if (number == requests.size()) {
      request.point = packer.packed(index.respelt(catalog, record, std::move(request.point)));
      requests.push_back(std::move(request));
      points.formulas.push_back(std::exchange(mention.formulas, {}));
      points.first_mentions.push_back(std::move(mention));
      continue;
    }
    points.formulas[number].merge(mention.formulas);
    Request& first = requests[number];
    first.replicas = std::max(first.replicas, request.replicas);
    first.alpha_max = std::max(first.alpha_max, request.alpha_max);
    if (request.precision > 0 && (first.precision == 0 || request.precision < first.precision))
      first.precision = request.precision;
    if (first.precision > 0)
      first.max_replicas = std::max({first.max_replicas, request.max_replicas, first.replicas});
  }
}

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
                    axis->is_own ? "Remove it, or name it in a formula that the grid uses."
                                 : "Remove it; \"learnsweep models\" shows which models take it."});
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
  std::vector<std::pair<Mention, Request>> mentions;
  PointPacker packer;
  std::size_t trials_left = kMostTrials;
  for (std::size_t i = 0; i < grids.size(); ++i) {
    const std::ptrdiff_t first = std::ssize(mentions);
    Advice advice(catalog, record);
    expansions[i].build(
        [&](const Position& position, Expansion::Built&& built, bool automatic) {
          const Model& model = built.model;
          advice.note(model, automatic);
          Mention mention{i, position};
          for (std::size_t a = 0; a < position.size(); ++a) {
            const std::string& key = grids[i].axes[a].key->name;
            const std::optional<Value>& value = grids[i].axes[a].values[position[a]];
            if (!value) {
              advice.note_unset(model.point, key);
            } else if (built.derived.find(key) != nullptr &&
                       built.request.point.find(key) != nullptr) {
              points.derived_keys.insert(key);
              mention.formulas.emplace(key, to_text(*value));
            }
          }
          built.request.point = packer.packed(built.request.point);
          mentions.emplace_back(std::move(mention), std::move(built.request));
        },
        trials_left);
    std::sort(mentions.begin() + first, mentions.end(),
              [](const auto& a, const auto& b) { return a.first.position < b.first.position; });
    for (const std::string& warning : advice.warnings()) {
      points.warnings.push_back(faults.describe(grids[i].place) + ": " + warning);
    }
  }
  add_distinct(catalog, record, std::move(mentions), points);
  points.idle_overrides = report_unused_keys(expansions, faults);
  return points;
}

}  // namespace learnsweep::sweep_file
