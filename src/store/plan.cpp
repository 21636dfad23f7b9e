#include "store/plan.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "models/catalog/point_index.hpp"
#include "models/catalog/rounding.hpp"
#include "store/addressing.hpp"
#include "store/facts.hpp"
#include "store/inspection.hpp"
#include "store/needs.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep {
namespace {

std::string names_text(const std::vector<std::string>& names) {
  return names.empty() ? "nothing" : listed(names, "and");
}

std::string formulas_text(const std::map<std::string, std::string>& formulas) {
  std::vector<std::string> entries;
  entries.reserve(formulas.size());
  for (const auto& [name, text] : formulas)
    entries.push_back(fmt::format("{{{}: {}}}", name, text));
  return names_text(entries);
}

std::vector<std::string> united(const std::vector<std::string>& a,
                                const std::vector<std::string>& b) {
  std::set<std::string> names(a.begin(), a.end());
  names.insert(b.begin(), b.end());
  return {names.begin(), names.end()};
}

/// How a sweep's times continue a file's.
struct Continuation {
  std::vector<double> times;  ///< the file's own, so that its steps stay, and then the later ones
  std::string difference;     ///< empty unless the two are at odds
};

Continuation continuation(const std::vector<double>& old, const std::vector<double>& now) {
  auto next = now.begin();
  for (std::size_t i = 0; i < old.size(); ++i) {
    const auto is_same = [&](double time) { return same_number(time, old[i]); };
    // An older file may hold two spellings of one time.
    const bool met = next != now.begin() && is_same(*std::prev(next));
    const auto first = std::exchange(next, std::find_if_not(next, now.end(), is_same));
    if (met || first != next) continue;
    if (next == now.end()) {
      return {.difference = fmt::format(
                  "the file's {} times go on to {}, and the sweep's {} end at {}. To stop earlier, "
                  "or to take back times that are not computed yet, keep the file's times and give "
                  "the grid an alpha_max",
                  old.size(), to_text(old.back()), now.size(), to_text(now.back()))};
    }
    return {.difference = fmt::format(
                "time number {} is {} in the file and {} in the sweep. Times can only be added "
                "after the file's last, {}",
                i + 1, to_text(old[i]), to_text(*next), to_text(old.back()))};
  }
  Continuation continued{old};
  continued.times.insert(continued.times.end(), next, now.end());
  return continued;
}

/// The protocol of the file once the sweep has extended it.
Protocol extended_protocol(const Layout& old, Protocol now) {
  std::string differences;
  const auto compare = [&](const char* key, const std::string& in_file,
                           const std::string& in_sweep) {
    if (in_file == in_sweep) return;
    differences += fmt::format("  {}: {} in the file, {} in the sweep\n", key, in_file, in_sweep);
  };
  compare("seed", std::to_string(old.protocol.seed), std::to_string(now.seed));
  compare("record", names_text(old.protocol.record), names_text(now.record));
  compare("omit", names_text(old.protocol.omit), names_text(now.omit));
  compare("measure", formulas_text(old.protocol.measure), formulas_text(now.measure));
  for (const std::string& key : now.own_keys) {
    const auto known = std::ranges::find(old.protocol.own_keys, folded(key), folded);
    if (known != old.protocol.own_keys.end()) compare("the spelling of a key", *known, key);
  }
  now.own_keys = united(old.protocol.own_keys, now.own_keys);
  now.derived_keys = united(old.protocol.derived_keys, now.derived_keys);
  if (now.data_folder.empty()) now.data_folder = old.protocol.data_folder;
  Continuation alpha = continuation(old.protocol.alpha, now.alpha);
  if (!alpha.difference.empty()) differences += fmt::format("  alpha: {}\n", alpha.difference);
  now.alpha = std::move(alpha.times);
  if (differences.empty()) return now;
  throw InputError(fmt::format(
      "the sweep cannot extend {}:\n{}Change the sweep back, write to another file with -o, or "
      "discard the results with --overwrite",
      old.path.string(), differences));
}

/// A file's points, ready to meet a sweep's.
struct KnownPoints {
  KnownPoints(const Catalog& catalog, const Layout& layout, const Sweep& sweep) {
    for (const Request& request : layout.requests) index.survey(request.point);
    for (const Request& request : sweep.requests) index.survey(request.point);
    for (std::size_t point = 0; point < layout.requests.size(); ++point) {
      const std::size_t first = index.enter(layout.requests[point].point, point);
      if (first != point) later_twins[first].push_back(point);
    }
    const auto is_known = [&](const Request& request) {
      return index.find(request.point).has_value();
    };
    if (std::ranges::all_of(sweep.requests, is_known)) return;
    // A model may have gained a key since the file was written. Its old points are then the ones
    // with that key's default.
    for (std::size_t point = 0; point < layout.requests.size(); ++point) {
      try {
        index.enter(catalog.resolved(layout.requests[point].point, layout.protocol.record), point);
      } catch (const Refusal&) {
        continue;  // a model of another build, which stays as it is
      }
    }
  }

  /// `first`, and the twins of it that an older file may hold.
  [[nodiscard]] std::vector<std::size_t> with_twins(std::size_t first) const {
    const auto found = later_twins.find(first);
    auto points = found == later_twins.end() ? std::vector<std::size_t>() : found->second;
    points.insert(points.begin(), first);
    return points;
  }

  PointIndex index;
  std::map<std::size_t, std::vector<std::size_t>> later_twins;
};

/// Grows a header point by point.
class Planner {
 public:
  Planner(const Catalog& catalog, const Sweep& sweep, const Header* old)
      : catalog_(catalog),
        old_(old),
        plan_(old == nullptr ? Header{} : *old),
        layout_(plan_.layout),
        known_(catalog, layout_, sweep) {
    Protocol protocol =
        old == nullptr ? sweep.protocol : extended_protocol(old->layout, sweep.protocol);
    if (old != nullptr && protocol.alpha.size() > layout_.protocol.alpha.size()) {
      // Later times are for the points that ask for them.
      for (Request& request : layout_.requests) {
        request.alpha_max = std::min(request.alpha_max, layout_.protocol.alpha.back());
      }
    }
    layout_.protocol = std::move(protocol);
    plan_.sweep_text = sweep.text;
    plan_.needs.assign(layout_.requests.size(), nullptr);
    try {
      if (old != nullptr) formulas_ = stored_formulas(catalog, *old);
    } catch (const InputError&) {
      formulas_.resize(layout_.requests.size());  // the points that the sweep names get them anew
    }
  }

  void add(Request wanted, KeyFormulas formulas, bool keep_state) {
    wanted.alpha_max = reaching(wanted.alpha_max, layout_.protocol.alpha);
    const std::size_t first = known_.index.enter(wanted.point, layout_.requests.size());
    if (first == layout_.requests.size()) {
      wanted.point =
          known_.index.respelt(catalog_, layout_.protocol.record, std::move(wanted.point));
      layout_.requests.push_back(wanted);
      layout_.states.emplace_back();
      plan_.needs.emplace_back();
      formulas_.emplace_back();
    }
    formulas_[first].merge(formulas);
    for (const std::size_t point : known_.with_twins(first)) grow(point, wanted, keep_state);
  }

  void warn(std::vector<std::string>& warnings) const {
    if (not_shortened_ == 0) return;
    warnings.push_back(fmt::format(
        "alpha_max is ignored for {}, since that would discard later results: {}. To stop "
        "earlier, write to another file with -o, or discard the results with --overwrite. To spend "
        "no more time on a point, drop it from the sweep",
        counted(not_shortened_, "point"), first_not_shortened_));
  }

  Header finish() {
    std::vector<QuantitySpec> quantities;
    const std::vector<QuantitySpec> known = all_quantities(catalog_, layout_.protocol);
    for (const QuantitySpec& spec : known) {
      if (spec.always || provided_.contains(spec.name)) quantities.push_back(spec);
    }
    plan_.quantities = merged(std::move(quantities), plan_.quantities, known);
    const std::vector<KeySpec> keys = all_keys(catalog_, layout_.protocol);
    plan_.keys = merged(keys, plan_.keys, keys);
    layout_.arrays.clear();
    for (const QuantitySpec& spec : plan_.quantities) {
      Shape extents;
      for (const std::string& axis : spec.axes) {
        extents.push_back(plan_.axes.emplace(axis, 1).first->second);
      }
      layout_.arrays.push_back({spec.name, spec.scope, extents});
    }
    declare_roles(catalog_, plan_);
    state_facts(catalog_, plan_, formulas_);
    return std::move(plan_);
  }

 private:
  void grow(std::size_t point, const Request& wanted, bool keep_state) {
    Request& request = layout_.requests[point];
    request.replicas = std::max(request.replicas, wanted.replicas);
    request.alpha_max = std::max(request.alpha_max, wanted.alpha_max);
    request.precision = wanted.precision;
    request.max_replicas = wanted.max_replicas;
    if (times_of(layout_.protocol, wanted) < times_of(layout_.protocol, request)) {
      shorten(point, wanted);
    }
    layout_.replicas = std::max(layout_.replicas, request.replicas);

    const Setup setup(catalog_, layout_.protocol, request);
    std::uint64_t& capacity = layout_.states[point].capacity;
    if (keep_state || capacity > 0 || setup.model.engine == Engine::reduced) {
      capacity = std::max<std::uint64_t>(capacity, estimate(setup).state_size);
    }
    plan_.needs[point] = needs_.of(setup);
    for (const Quantity& quantity : setup.observables) make_room(quantity);
    for (const Quantity& quantity : setup.predictions) make_room(quantity);
  }

  /// Only where that discards no result.
  void shorten(std::size_t point, const Request& wanted) {
    if (old_ != nullptr && point < old_->layout.requests.size() &&
        !has_results_after(*old_, point, times_of(layout_.protocol, wanted))) {
      layout_.requests[point].alpha_max = wanted.alpha_max;
    } else if (not_shortened_++ == 0) {
      first_not_shortened_ = describe_excess(point, wanted);
    }
  }

  [[nodiscard]] std::string describe_excess(std::size_t point, const Request& wanted) const {
    const Request& request = layout_.requests[point];
    const double last = layout_.protocol.alpha[times_of(layout_.protocol, request) - 1];
    return fmt::format("point {} ({}) goes on to alpha = {}, not {}", point,
                       request.point.describe(), to_text(last), to_text(wanted.alpha_max));
  }

  /// `specs` and the old ones that it lacks, in the catalogue's order, with strangers last.
  template <class Spec>
  static std::vector<Spec> merged(std::vector<Spec> specs, const std::vector<Spec>& old,
                                  const std::vector<Spec>& order) {
    for (const Spec& spec : old) {
      if (std::ranges::count(specs, spec.name, &Spec::name) == 0) specs.push_back(spec);
    }
    std::ranges::stable_sort(specs, {}, [&](const Spec& spec) {
      return std::ranges::find(order, spec.name, &Spec::name);
    });
    return specs;
  }

  void make_room(const Quantity& quantity) {
    provided_.insert(quantity.name);
    if (quantity.extents.empty()) return;
    const std::vector<std::string>& axes = catalog_.find_quantity(quantity.name)->axes;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      std::size_t& length = plan_.axes.emplace(axes[i], 1).first->second;
      length = std::max(length, quantity.extents[i]);
    }
  }

  const Catalog& catalog_;
  const Header* old_;
  Header plan_;
  Layout& layout_;
  KnownPoints known_;
  NeedsPool needs_;
  std::vector<KeyFormulas> formulas_;  ///< by point
  std::set<std::string> provided_;
  std::uint64_t not_shortened_ = 0;  ///< points whose alpha_max is below the file's
  std::string first_not_shortened_;
};

}  // namespace

Header plan_file(const Catalog& catalog, const Sweep& sweep, bool keep_state, const Header* old,
                 std::vector<std::string>* warnings) {
  Planner planner(catalog, sweep, old);
  for (std::size_t i = 0; i < sweep.requests.size(); ++i) {
    planner.add(sweep.requests[i], i < sweep.formulas.size() ? sweep.formulas[i] : KeyFormulas(),
                keep_state);
  }
  Header plan = planner.finish();
  if (warnings != nullptr) planner.warn(*warnings);
  return plan;
}

std::vector<std::vector<std::size_t>> matching_points(const Catalog& catalog, const Layout& layout,
                                                      const Sweep& sweep) {
  KnownPoints known(catalog, layout, sweep);
  std::vector<std::vector<std::size_t>> points;
  points.reserve(sweep.requests.size());
  for (const Request& request : sweep.requests) {
    const std::optional<std::size_t> first = known.index.find(request.point);
    if (!first) throw std::logic_error("the file was not planned for " + request.point.describe());
    points.push_back(known.with_twins(*first));
  }
  return points;
}

bool outgrows(const Header& plan, const Header& old) {
  const Layout& now = plan.layout;
  const Layout& before = old.layout;
  if (now.requests.size() != before.requests.size() ||
      now.protocol.alpha != before.protocol.alpha) {
    return true;
  }
  for (std::size_t point = 0; point < now.requests.size(); ++point) {
    if (now.requests[point].replicas != before.requests[point].replicas ||
        now.requests[point].precision != before.requests[point].precision ||
        now.requests[point].max_replicas != before.requests[point].max_replicas ||
        now.states[point].capacity != before.states[point].capacity ||
        times_of(now.protocol, now.requests[point]) !=
            times_of(before.protocol, before.requests[point])) {
      return true;
    }
  }
  return false;
}

}  // namespace learnsweep
