#include "store/plan.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "models/formatting.hpp"
#include "store/addressing.hpp"
#include "store/inspection.hpp"

namespace learnsweep {
namespace {

std::string record_text(const Protocol& protocol) {
  return protocol.record.empty() ? "nothing" : listed(protocol.record, "and");
}

/// Empty if the new times are the old ones, perhaps with later ones after them.
std::string alpha_difference(const std::vector<double>& old, const std::vector<double>& now) {
  const auto [in_old, in_new] = std::ranges::mismatch(old, now);
  if (in_old == old.end()) return "";
  if (in_new == now.end()) {
    return fmt::format(
        "the file's {} times go on to {}, and the sweep's {} end at {}. To stop "
        "earlier, or to take back times that are not computed yet, keep the file's times and give "
        "the grid an alpha_max",
        old.size(), to_text(old.back()), now.size(), to_text(now.back()));
  }
  return fmt::format(
      "time number {} is {} in the file and {} in the sweep. Times can only be added after the "
      "file's last, {}",
      in_old - old.begin() + 1, to_text(*in_old), to_text(*in_new), to_text(old.back()));
}

void check_protocol(const Layout& old, const Protocol& now) {
  std::string differences;
  if (old.protocol.seed != now.seed) {
    differences +=
        fmt::format("  seed: {} in the file, {} in the sweep\n", old.protocol.seed, now.seed);
  }
  if (old.protocol.record != now.record) {
    differences += fmt::format("  record: {} in the file, {} in the sweep\n",
                               record_text(old.protocol), record_text(now));
  }
  if (const std::string alpha = alpha_difference(old.protocol.alpha, now.alpha); !alpha.empty()) {
    differences += fmt::format("  alpha: {}\n", alpha);
  }
  if (differences.empty()) return;
  throw InputError(fmt::format(
      "the sweep cannot extend {}:\n{}Change the sweep back, write to another file with -o, or "
      "discard the results with --overwrite",
      old.path.string(), differences));
}

std::map<Point, std::size_t> known_points(const Catalog& catalog, const Layout& layout,
                                          const Sweep& sweep) {
  std::map<Point, std::size_t> numbers;
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    numbers.emplace(layout.requests[point].point, point);
  }
  const auto is_new = [&](const Request& request) { return !numbers.contains(request.point); };
  if (std::ranges::none_of(sweep.requests, is_new)) return numbers;
  // A model may have gained a key since the file was written. Its old points are then the ones
  // with that key's default.
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    try {
      numbers.emplace(catalog.build(layout.requests[point].point, layout.protocol.record).point,
                      point);
    } catch (const Refusal&) {
      continue;  // a model of another build, which stays as it is
    }
  }
  return numbers;
}

/// Grows a header point by point.
class Planner {
 public:
  Planner(const Catalog& catalog, const Sweep& sweep, const Header* old)
      : catalog_(catalog),
        old_(old),
        plan_(old == nullptr ? Header{} : *old),
        layout_(plan_.layout) {
    if (old != nullptr && sweep.protocol.alpha.size() > layout_.protocol.alpha.size()) {
      // Later times are for the points that ask for them.
      for (Request& request : layout_.requests) {
        request.alpha_max = std::min(request.alpha_max, layout_.protocol.alpha.back());
      }
    }
    layout_.protocol = sweep.protocol;
    plan_.sweep_text = sweep.text;
    numbers_ = known_points(catalog, layout_, sweep);
  }

  void add(const Request& wanted, bool keep_state) {
    const auto [entry, is_new] = numbers_.emplace(wanted.point, layout_.requests.size());
    if (is_new) {
      layout_.requests.push_back(wanted);
      layout_.states.emplace_back();
    }
    Request& request = layout_.requests[entry->second];
    request.replicas = std::max(request.replicas, wanted.replicas);
    request.alpha_max = std::max(request.alpha_max, wanted.alpha_max);
    if (times_of(layout_.protocol, wanted) < times_of(layout_.protocol, request)) {
      shorten(entry->second, wanted);
    }
    layout_.replicas = std::max(layout_.replicas, request.replicas);

    const Setup setup(catalog_, layout_.protocol, request);
    std::uint64_t& capacity = layout_.states[entry->second].capacity;
    if (keep_state || capacity > 0 || setup.model.engine == Engine::reduced) {
      capacity = std::max<std::uint64_t>(capacity, estimate(setup).state_size);
    }
    for (const Quantity& quantity : setup.observables) make_room(quantity);
    for (const Quantity& quantity : setup.predictions) make_room(quantity);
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
    for (const QuantitySpec& spec : catalog_.quantities()) {
      if (spec.always || provided_.contains(spec.name)) quantities.push_back(spec);
    }
    plan_.quantities = merged(std::move(quantities), plan_.quantities, catalog_.quantities());
    plan_.keys = merged(catalog_.keys(), plan_.keys, catalog_.keys());
    layout_.arrays.clear();
    for (const QuantitySpec& spec : plan_.quantities) {
      Shape extents;
      for (const std::string& axis : spec.axes) {
        extents.push_back(plan_.axes.emplace(axis, 1).first->second);
      }
      layout_.arrays.push_back({spec.name, spec.scope, extents});
    }
    return std::move(plan_);
  }

 private:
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
  std::map<Point, std::size_t> numbers_;
  std::set<std::string> provided_;
  std::uint64_t not_shortened_ = 0;  ///< points whose alpha_max is below the file's
  std::string first_not_shortened_;
};

}  // namespace

Header plan_file(const Catalog& catalog, const Sweep& sweep, bool keep_state, const Header* old,
                 std::vector<std::string>* warnings) {
  if (old != nullptr) check_protocol(old->layout, sweep.protocol);
  Planner planner(catalog, sweep, old);
  for (const Request& request : sweep.requests) planner.add(request, keep_state);
  if (warnings != nullptr) planner.warn(*warnings);
  return planner.finish();
}

std::vector<std::size_t> point_numbers(const Catalog& catalog, const Layout& layout,
                                       const Sweep& sweep) {
  const std::map<Point, std::size_t> known = known_points(catalog, layout, sweep);
  std::vector<std::size_t> numbers;
  numbers.reserve(sweep.requests.size());
  for (const Request& request : sweep.requests) numbers.push_back(known.at(request.point));
  return numbers;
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
        now.states[point].capacity != before.states[point].capacity ||
        times_of(now.protocol, now.requests[point]) !=
            times_of(before.protocol, before.requests[point])) {
      return true;
    }
  }
  return false;
}

}  // namespace learnsweep
