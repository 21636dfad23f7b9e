#include "sweep/grid_source.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formula/graph.hpp"
#include "models/catalog/rounding.hpp"

namespace learnsweep::sweep_file {
namespace {

/// `max_replicas` is so many times `replicas`, unless it is given.
constexpr double kDefaultGrowth = 64;

}  // namespace

const Value* GridSource::find(std::string_view key) const {
  if (const Value* value = found(key)) return value;
  const Axis* axis = grid_.find(key);
  if (axis == nullptr) return nullptr;
  const auto index = static_cast<std::size_t>(axis - grid_.axes.data());
  if (std::ranges::find(read_, index) == read_.end()) read_.push_back(index);
  if (axis->values.empty()) return substitute(*axis->key);
  const std::optional<Value>& value = axis->values[position_[index]];
  if (!value) return nullptr;
  const auto* text = std::get_if<std::string>(&*value);
  const bool is_formula = text != nullptr && axis->key->is_numeric() && !is_matrix(*value);
  return is_formula ? work_out(*axis, *text) : &*value;
}

const Value* GridSource::found(std::string_view key) const {
  for (const TaskEntry& task : catalog_.tasks()) {
    if (std::ranges::count(task.found_keys, key) == 0) continue;
    const auto* name = std::get_if<std::string>(find("task"));
    if (name == nullptr || *name != task.name) continue;
    if (found_.values().empty()) found_ = task.find_keys(*this, grid_.folder);
    return found_.find(key);
  }
  return nullptr;
}

/// With any number in place of an invalid one, the model can go on to find other faults.
const Value* GridSource::substitute(const KeySpec& key) const {
  if (!key.is_numeric()) throw Undecidable{};
  if (key.fallback && shift_ == 0) return nullptr;
  const double typical = key.kind == KeySpec::Kind::count ? 1000 : 1;
  double value =
      key.bounds.contains(typical) ? typical : std::min(key.bounds.low + 1, key.bounds.high);
  if (key.fallback) value = std::get<double>(*key.fallback);
  const double shifted = std::clamp(value + shift_, key.bounds.low, key.bounds.high);
  substitutes_.set(key.name, key.bounds.contains(shifted) ? shifted : value);
  return substitutes_.find(key.name);
}

const Value* GridSource::work_out(const Axis& axis, const std::string& text) const {
  const KeySpec& key = *axis.key;
  if (const Value* known = derived_.find(key.name)) return known;
  unfinished_.push_back(key.name);
  try {
    const formula::Formula& parsed = axis.formulas.at(text);
    std::map<std::string, double> numbers;
    for (const formula::Syntax* name : parsed.free_names())
      numbers[name->text] = number_named(*name);
    const double result = formula::value_of(
        parsed, [&](const formula::Syntax& name) { return numbers.at(name.text); });
    const std::optional<double> value = fitted(key, result, true);
    if (!value) {
      std::vector<std::string> given;
      given.reserve(numbers.size());
      for (const auto& [name, number] : numbers)
        given.push_back(fmt::format("{} = {}", name, number));
      throw formula::Mistake(
          parsed.result.at,
          fmt::format("the formula gives {} at {}", result, fmt::join(given, ", ")),
          "It must give " + accepted_by(key) + ".");
    }
    derived_.set(key.name, *value);
  } catch (const formula::Mistake& mistake) {
    throw Refusal(key.name, mistake.what(), mistake.shown_in(text));
  }
  unfinished_.pop_back();
  return derived_.find(key.name);
}

double GridSource::number_named(const formula::Syntax& name) const {
  for (std::string key = name.text; !key.empty();) {
    if (const auto circle = std::ranges::find(unfinished_, key); circle != unfinished_.end()) {
      throw formula::Mistake(name.at,
                             fmt::format("keys define each other: {} needs {}",
                                         fmt::join(circle, unfinished_.end(), " needs "), key),
                             "Give one of them a number.");
    }
    if (const Value* value = find(key)) {
      if (!is_matrix(*value)) return std::get<double>(*value);
      throw formula::Mistake(name.at, name.text + " is a matrix here", "Write a number instead.");
    }
    const KeySpec* spec = catalog_.find_key(key);
    if (spec != nullptr && spec->fallback && spec->fallback_note.empty()) {
      assumed_.set(key, *spec->fallback);
      return std::get<double>(*spec->fallback);
    }
    key = spec != nullptr && spec->roles ? spec->roles->copies : "";
  }
  throw formula::Mistake(name.at, name.text + " is not set in this grid", "Give it a value there.");
}

Request GridSource::request_for(Point point) const {
  const auto number = [&](std::string_view key, double fallback) {
    const Value* value = find(key);
    return value != nullptr ? std::get<double>(*value) : fallback;
  };
  Request request;
  const double replicas = number("replicas", 1);
  request.replicas = static_cast<std::uint64_t>(replicas);
  const double most = number("max_replicas", std::min(kDefaultGrowth * replicas, kMaxReplicas));
  request.precision = number("precision", 0);
  request.max_replicas = request.precision > 0 ? static_cast<std::uint64_t>(most) : 0;
  if (request.precision > 0 && most < replicas) {
    throw Refusal("max_replicas",
                  fmt::format("{} is fewer than the {} replicas to start with", most, replicas),
                  "Raise it, or lower replicas.");
  }
  request.alpha_max = reaching(number("alpha_max", request.alpha_max), grid_.times);
  for (const std::string& key : grid_.measured_keys) std::ignore = find(key);
  for (const std::size_t index : std::vector(read_)) {
    const Axis& axis = grid_.axes[index];
    const Value* value = axis.is_own ? find(axis.key->name) : nullptr;
    if (value != nullptr) point.set(axis.key->name, *value);
  }
  for (const auto& [key, value] : assumed_.values()) {
    if (const Value* real = point.find(key); real != nullptr && *real != value) {
      throw Refusal(key, "a formula names this key, whose default depends on the model",
                    "Set it in the grid.");
    }
  }
  if (derived_.find("N") != nullptr || found_.find("N") != nullptr ||
      derived_.find("alpha_max") != nullptr)
    check_length(number("N", 1), request.alpha_max, grid_.times);
  request.point = std::move(point);
  return request;
}

}  // namespace learnsweep::sweep_file
