// A fixed point may cease to exist just where its growth reaches 0: it meets another, or runs off
// to infinity. So each step covers only a part of the way to the zero that the last two suggest,
// and the search closes in from the side on which the point is known.
#include "theory/stability/critical.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"
#include "models/core/update_facts.hpp"

namespace learnsweep::stability {
namespace {

// Steps are along a `KeyScale`, and so are relative changes of the key.
constexpr double kFirstStep = 1e-3;
constexpr double kLongestStep = 0.5;
constexpr double kShortestStep = 3e-7;
constexpr double kPartOfWay = 0.7;
constexpr double kSlack = 0.003;
/// The search ends this near to a zero, and gives up where the shortest step fails.
constexpr double kNearZero = 1e-5;
/// The key goes up to this many times its value, or 1.
constexpr double kFurthestFactor = 1e4;
constexpr double kFurthestCount = 1e12;

/// Logarithmic, but linear near 0, which a key may reach or pass.
class KeyScale {
 public:
  explicit KeyScale(double value) : unit_(1e-3 * (value != 0 ? std::abs(value) : 1)) {}

  [[nodiscard]] double position(double value) const { return std::asinh(value / unit_); }
  [[nodiscard]] double value(double position) const { return unit_ * std::sinh(position); }

 private:
  double unit_;
};

/// The fixed point at one value of the key.
struct Station {
  double value;
  Place at;
  Ties ties;
  Growth growth;
  double eg;
};

/// The search in one direction.
class Continuation {
 public:
  Continuation(const VariedKey& varied, const Station& origin, double direction, double push,
               Allowance& allowance)
      : varied_(varied),
        is_count_(varied.key->kind == KeySpec::Kind::count),
        scale_(origin.value),
        direction_(direction),
        push_(push),
        allowance_(allowance),
        origin_(origin),
        last_(origin) {}

  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] double reached() const {
    return std::abs(scale_.position(last_.value)) < 1e-3 ? 0 : last_.value;
  }
  /// How far it has gone, up to its zero if it has found one.
  [[nodiscard]] double covered() const {
    return way(origin_.value, std::isnan(found_.value) ? last_.value : found_.value);
  }
  [[nodiscard]] const Critical& found() const { return found_; }

  /// The sign of the growth a little way along; 0 if it has none.
  [[nodiscard]] double sign_nearby() const {
    const auto near = station_at(ahead(10 * kFirstStep), origin_.at, 1);
    return near && near->growth.has_sign() ? std::copysign(1.0, near->growth.rate) : 0;
  }

  void advance() {
    const double to_zero = way_to_zero();
    if (to_zero < kNearZero && !is_count_) return finish_at(ahead(to_zero));
    const double to_other_sign = way(last_.value, other_sign_);
    step_ = std::min(step_, kPartOfWay * (to_zero < to_other_sign ? to_zero : to_other_sign));
    const double value = ahead(step_);
    is_done_ = value == last_.value;
    if (is_done_) return;
    const double step = way(last_.value, value);
    const bool is_finest = is_count_ ? std::abs(value - last_.value) == 1 : step < kShortestStep;

    std::optional<Station> next = followed_to(value);
    if (next && has_sign_of_origin(*next) && (is_finest || step < kFirstStep || continues(*next))) {
      before_ = std::exchange(last_, std::move(*next));
      step_ = std::min(2 * step, kLongestStep);
      return;
    }
    if (next && has_other_sign(*next)) other_sign_ = value;
    const bool is_zero = next && is_null(*next);
    if (!is_finest && !(is_zero && to_zero < 3 * kFirstStep)) {
      step_ = step / 3;
    } else if (is_count_ && (other_sign_ == value || to_zero < 2 * step)) {
      finish_at(value);
    } else if (!is_count_ && (other_sign_ == value || to_zero < 3 * kFirstStep)) {
      finish_at(ahead(std::min(to_zero, way(last_.value, other_sign_))));
    } else {
      is_done_ = true;
    }
  }

 private:
  [[nodiscard]] double way(double from, double to) const {
    return std::abs(scale_.position(to) - scale_.position(from));
  }

  /// The value that lies so far ahead, within the bounds. A count moves by at least 1.
  [[nodiscard]] double ahead(double step) const {
    double value = scale_.value(scale_.position(last_.value) + direction_ * step);
    if (is_count_)
      value = direction_ * std::max(std::round(direction_ * value), direction_ * last_.value + 1);
    const double furthest = std::max(kFurthestFactor * std::max(std::abs(origin_.value), 1.0),
                                     is_count_ ? kFurthestCount : 0);
    const Bounds& bounds = varied_.key->bounds;
    return std::clamp(value, std::max(bounds.low, -furthest), std::min(bounds.high, furthest));
  }

  /// By the secant; infinite if the growth does not tend to 0.
  [[nodiscard]] double way_to_zero() const {
    if (!before_) return HUGE_VAL;
    const double fall = before_->growth.rate / last_.growth.rate - 1;
    return fall > 0 ? way(before_->value, last_.value) / fall : HUGE_VAL;
  }

  /// A direction that has become neutral is one whose rate passes through 0.
  [[nodiscard]] bool is_null(const Station& station) const {
    const Growth& growth = station.growth;
    return !std::isnan(growth.rate) &&
           (!growth.has_sign() || (growth.neutral > origin_.growth.neutral && growth.rate < 0));
  }
  [[nodiscard]] bool has_sign_of_origin(const Station& station) const {
    return !is_null(station) && station.growth.rate * origin_.growth.rate > 0;
  }
  [[nodiscard]] bool has_other_sign(const Station& station) const {
    return !is_null(station) && station.growth.rate * origin_.growth.rate < 0;
  }

  /// Whether its growth is about that which the secant predicts. Otherwise Newton's method may have
  /// found another point.
  [[nodiscard]] bool continues(const Station& next) const {
    if (!before_) return true;
    const double ratio = way(last_.value, next.value) / way(before_->value, last_.value);
    const double predicted = std::lerp(last_.growth.rate, before_->growth.rate, -ratio);
    return std::abs(next.growth.rate - predicted) <
           0.25 * std::abs(last_.growth.rate) + 3 * origin_.growth.error;
  }

  void finish_at(double value) {
    is_done_ = true;
    if (std::isinf(other_sign_)) {
      const auto beyond = followed_to(ahead(2 * way(last_.value, value) + kFirstStep));
      if (!beyond || !has_other_sign(*beyond)) {
        // All rates vanish with a learning rate, and a growth may just fade away.
        if (std::abs(scale_.position(value)) < 0.1 || !(way_to_zero() < 0.05 || is_count_)) return;
        found_.note = "At the critical value the growth reaches 0, and the fixed point ends.";
      }
    }
    found_.value = value;
    if (!before_) return;
    const double slope =
        (last_.growth.rate - before_->growth.rate) / (last_.value - before_->value);
    // A growth that ends as a root of the distance puts the secant's zero twice as far.
    const double share = std::max(error_at_last() / std::abs(slope * value),
                                  found_.note.empty() ? 0 : way(last_.value, value) / 2);
    if (share > 1e-4 && !is_count_) {
      found_.note += fmt::format("{}The critical value is good only to {:.2g}%.",
                                 found_.note.empty() ? "" : " ", 100 * share);
    }
  }

  /// Of the growth, with that of the averages.
  [[nodiscard]] double error_at_last() const {
    const std::shared_ptr<const Process> process = varied_.build(last_.value);
    const SteadyFlow flow(grouped_flow(*process), allowance_);
    if (flow.flow().roughness().relative == 0) return last_.growth.error;
    allowance_.renew();
    return checked_growth_at(flow, last_.ties, last_.at).error;
  }

  [[nodiscard]] std::optional<Station> followed_to(double value) const {
    Place guess = last_.at;
    if (before_ && before_->at.size() == guess.size()) {
      const double ratio = way(last_.value, value) / way(before_->value, last_.value);
      for (std::size_t i = 0; i < guess.size(); ++i)
        guess[i] += ratio * (last_.at[i] - before_->at[i]);
    }
    // The first step of a count may be a long one.
    const bool is_jump = is_count_ && std::abs(value - last_.value) == 1;
    return station_at(value, guess, is_jump ? 1 : kSlack);
  }

  /// Newton's method may stray by `slack` beyond a part of the move to the `guess`.
  [[nodiscard]] std::optional<Station> station_at(double value, const Place& guess,
                                                  double slack) const {
    std::shared_ptr<const Process> process;
    try {
      process = varied_.build(value);
    } catch (const Refusal&) {
      return std::nullopt;
    }
    std::string obstacle;
    const auto flow = SteadyFlow::of(*process, allowance_, obstacle);
    if (!flow) return std::nullopt;
    if (flow->start().size() != guess.size()) return found_again(*flow, value);
    const Place from = flow->nearest_state(guess);
    Ties ties = last_.ties;
    TieCheck(*flow, from).loosen(ties, from);
    const auto at = fixed_point_near(*flow, ties, from, slack + flow->distance(from, last_.at) / 2);
    if (!at) return std::nullopt;
    return Station{value, *at, ties, growth_at(*flow, Ties::none(at->size()), *at),
                   flow->observable("eg", *at)};
  }

  /// A key may bring variables of its own as it leaves its default, as `momentum` does.
  [[nodiscard]] std::optional<Station> found_again(const SteadyFlow& flow, double value) const {
    if (is_count_ || value == 0) return std::nullopt;
    for (const Visit& visit : itinerary_of(flow, push_).visits) {
      if (std::abs(visit.eg - last_.eg) <= 0.01 * last_.eg + 1e-9 &&
          std::abs(visit.growth.rate / last_.growth.rate - 1) < 0.01)
        return Station{value, visit.at, visit.ties, visit.growth, visit.eg};
    }
    return std::nullopt;
  }

  const VariedKey& varied_;
  bool is_count_;
  KeyScale scale_;
  double direction_;
  double push_;
  Allowance& allowance_;
  const Station& origin_;
  Station last_;
  std::optional<Station> before_;
  double other_sign_ = HUGE_VAL;  ///< the nearest value at which the sign is known to differ
  double step_ = kFirstStep;
  bool is_done_ = false;
  Critical found_;
};

}  // namespace

Critical critical_value(const SteadyFlow& flow, const Visit& visit, const VariedKey& varied,
                        double push) {
  const std::string& name = varied.key->name;
  if (std::isnan(varied.value))
    return {.note = fmt::format("No critical value: the point has no value of {}.", name)};
  const Station origin{varied.value, visit.at, visit.ties, visit.growth, visit.eg};
  Allowance& allowance = flow.allowance();
  allowance.renew();
  std::array ways{Continuation(varied, origin, -1, push, allowance),
                  Continuation(varied, origin, 1, push, allowance)};
  const auto is_open = [&](std::size_t side) {
    const Continuation& other = ways.at(1 - side);
    return !ways.at(side).is_done() &&
           (std::isnan(other.found().value) || ways.at(side).covered() < other.covered());
  };
  const char* limit = "as far as the fixed point could be followed";
  try {
    if (visit.is_approximate || !visit.growth.has_sign()) {
      if (!visit.is_approximate && ways[0].sign_nearby() * ways[1].sign_nearby() < 0)
        return {.value = varied.value};
      return {.note = fmt::format("No crossing: the growth has no sign to change with {}.", name)};
    }
    while (is_open(0) || is_open(1))
      ways.at(!is_open(0) || (is_open(1) && ways[1].covered() <= ways[0].covered()) ? 1 : 0)
          .advance();
  } catch (const Allowance::Spent&) {
    limit = "where the search stopped at its limit on work";
  }
  const auto remoteness = [](const Continuation& way) {
    return std::isnan(way.found().value) ? HUGE_VAL : way.covered();
  };
  const Critical& nearest = std::ranges::min_element(ways, {}, remoteness)->found();
  if (!std::isnan(nearest.value)) return nearest;
  return {.note = fmt::format("No crossing from {} = {:.3g} to {:.3g}, {}.", name,
                              ways[0].reached(), ways[1].reached(), limit)};
}

}  // namespace learnsweep::stability
