#include "sweep/expansion.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/format.h>

#include "models/measure/condition.hpp"

namespace learnsweep::sweep_file {
namespace {

bool forks(const Axis& axis) {
  return !axis.key->is_numeric() || !axis.formulas.empty() ||
         std::ranges::any_of(axis.values, [](const auto& value) { return !value; });
}

}  // namespace

Expansion::Expansion(const Catalog& catalog, const Grid& grid, std::span<const std::string> record,
                     std::size_t& branches_left, Faults& faults)
    : catalog_(catalog), grid_(grid), record_(record), faults_(faults), used_(grid.axes.size()) {
  std::vector<bool> forking;
  for (const Axis& axis : grid.axes) forking.push_back(forks(axis));

  Position position(grid.axes.size());
  std::vector<std::size_t> decisions;
  do {
    if (branches_left-- == 0) {
      faults.stop(
          {grid.place, "sweep",
           fmt::format("the named values have over {} combinations, the limit", kMaxBranches),
           "Split the sweep into several files."});
    }
    Branch branch{position};
    std::vector<std::size_t> read;
    branch.built = attempt(position, read).has_value();
    decisions.clear();
    for (const std::size_t axis : read)
      (forking[axis] ? decisions : branch.free_axes).push_back(axis);
    branches_.push_back(std::move(branch));
  } while (advance(position, decisions));
}

bool Expansion::advance(Position& position, std::span<const std::size_t> axes) const {
  for (std::size_t i = axes.size(); i-- > 0;) {
    if (++position[axes[i]] < grid_.axes[axes[i]].values.size()) return true;
    position[axes[i]] = 0;
  }
  return false;
}

Expansion::Built Expansion::build_at(const Position& position, std::vector<std::size_t>& read,
                                     double shift) const {
  const GridSource source(catalog_, grid_, position, read, shift);
  Model model = catalog_.build(source, record_);
  Request request = source.request_for(model.point);
  if (const auto end = std::ranges::upper_bound(grid_.times, request.alpha_max);
      end != grid_.times.begin()) {
    const double steps = *std::prev(end) * static_cast<double>(model.process->size());
    model.process->check_steps(std::llround(std::min(steps, kMaxSteps)));
  }
  std::ignore = Condition::of(catalog_, model, request.point);
  return {std::move(model), std::move(request), source.derived()};
}

std::optional<Expansion::Built> Expansion::attempt(const Position& position,
                                                   std::vector<std::size_t>& read) {
  std::optional<Built> built;
  try {
    built = build_at(position, read);
  } catch (const Refusal& refusal) {
    const Axis* blamed = grid_.find(refusal.key);
    if (!rests_on_stand_in(refusal, position, read)) {
      faults_.add({blamed != nullptr ? blamed->place : grid_.place, refusal.key, refusal.problem,
                   refusal.remedy});
    }
  } catch (const Undecidable&) {
    built.reset();  // the invalid value has been reported
  }
  for (const std::size_t axis : read) {
    // A model may look at a choice, and then have no use for it.
    const KeySpec& key = *grid_.axes[axis].key;
    if (!built || key.is_numeric() || built->model.point.find(key.name) != nullptr)
      used_[axis] = true;
  }
  return built;
}

bool Expansion::rests_on_stand_in(const Refusal& refusal, const Position& position,
                                  std::vector<std::size_t> read) const {
  const auto invalid = [&](std::size_t axis) { return grid_.axes[axis].values.empty(); };
  if (std::ranges::none_of(read, invalid)) return false;
  const Axis* blamed = grid_.find(refusal.key);
  if (blamed != nullptr && blamed->values.empty()) return true;
  return std::ranges::any_of(std::array{1.0, -1.0}, [&](double shift) {
    try {
      std::ignore = build_at(position, read, shift);
    } catch (const Refusal& other) {
      return other.key != refusal.key || other.problem != refusal.problem;
    } catch (const Undecidable&) {
      return true;
    }
    return true;
  });
}

double Expansion::count() const {
  double total = 0;
  for (const Branch& branch : branches_) {
    double points = 1;
    for (const std::size_t axis : branch.free_axes) {
      points *= static_cast<double>(std::max<std::size_t>(grid_.axes[axis].values.size(), 1));
    }
    total += points;
  }
  return total;
}

void Expansion::build(const Visitor& visit, std::size_t& trials_left) {
  const Axis* engines = grid_.find("engine");
  std::vector<std::size_t> read;
  for (Branch& branch : branches_) {
    Position position = branch.position;
    do {
      if (!faults_.empty()) {
        if (trials_left == 0) return;
        --trials_left;
      }
      read.clear();
      std::optional<Built> built = attempt(position, read);
      branch.built |= built.has_value();
      if (!built || !faults_.empty()) continue;
      const bool automatic =
          engines == nullptr ||
          engines->values[position[static_cast<std::size_t>(engines - grid_.axes.data())]] ==
              Value("auto");
      visit(position, std::move(*built), automatic);
    } while (advance(position, branch.free_axes));
  }
}

std::vector<const Axis*> Expansion::unused_axes() const {
  std::vector<const Axis*> unused;
  if (!std::ranges::all_of(branches_, &Branch::built)) return unused;
  for (std::size_t i = 0; i < used_.size(); ++i) {
    // An own key may be named by a formula that could not be read.
    const bool in_doubt = grid_.axes[i].is_own && !faults_.empty();
    if (!used_[i] && !grid_.axes[i].values.empty() && !in_doubt) unused.push_back(&grid_.axes[i]);
  }
  return unused;
}

}  // namespace learnsweep::sweep_file
