#include "learnsweep/models/keys.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

bool is_matrices(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return false;
  const auto all_in = [](const nlohmann::json& list, const auto& holds) {
    return list.is_array() && std::all_of(list.begin(), list.end(), holds);
  };
  const auto is_row = [&](const auto& row) {
    return all_in(row, std::mem_fn(&nlohmann::json::is_number));
  };
  const auto mapping = nlohmann::json::parse(*text, nullptr, /*allow_exceptions=*/false);
  return mapping.is_object() && std::all_of(mapping.begin(), mapping.end(),
                                            [&](const auto& rows) { return all_in(rows, is_row); });
}

bool is_matrix(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && text->starts_with("[[");
}

bool KeySpec::is_numeric() const {
  return kind == Kind::real || kind == Kind::count;
}

bool KeySpec::accepts(const Value& value) const {
  if (may_be_matrix && is_matrix(value)) return true;
  if (std::holds_alternative<double>(value) != is_numeric()) return false;
  if (const auto* number = std::get_if<double>(&value)) {
    return bounds.contains(*number) && (kind == Kind::real || *number == std::round(*number));
  }
  if (kind == Kind::text) return !std::get<std::string>(value).empty();
  return kind == Kind::formula || !variables.empty() ||
         std::ranges::count(choices, std::get<std::string>(value)) > 0 ||
         (!matrices.empty() && is_matrices(value));
}

std::string KeySpec::accepted() const {
  std::string formula = fmt::format("a formula of {}", fmt::join(variables, ", "));
  if (kind == Kind::formula) return formula;
  if (kind == Kind::text) return "a name";
  if (kind == Kind::choice)
    return fmt::format("one of {}{}", fmt::join(choices, ", "),
                       variables.empty() ? "" : ", or " + formula);
  std::string text = kind == Kind::count ? "a whole number" : "a number";
  const bool has_low = bounds.low > Bounds{}.low;
  if (has_low)
    text += fmt::format(" {} {}", bounds.excludes_low ? "above" : "of at least", bounds.low);
  if (bounds.high < Bounds{}.high) {
    text += fmt::format(" {} at most {}", has_low ? "and" : "of", bounds.high);
  }
  return may_be_matrix ? text + ", or a matrix of those" : text;
}

const Value& Keys::read(std::string_view key, const std::optional<Value>& fallback) {
  if (const Value* known = used_.find(key)) return *known;
  const KeySpec* spec = catalog_.find_key(key);
  if (spec == nullptr) throw std::logic_error(fmt::format("the catalogue has no key {}", key));

  const Value* value = source_.find(key);
  if (value == nullptr && fallback) value = &*fallback;
  if (value == nullptr && spec->fallback) value = &*spec->fallback;
  if (value == nullptr) {
    throw Refusal(spec->name, "this key is required here, but is not set",
                  fmt::format("Set {} to {}.", key, spec->accepted()));
  }
  if (!spec->accepts(*value)) {
    const char* fault = spec->matrices.empty() ? "is not allowed"
                                               : "is neither a name nor matrices of finite numbers";
    throw Refusal(spec->name, fmt::format("{} {}", to_text(*value), fault),
                  fmt::format("Use {}.", spec->accepted()));
  }
  // −0 and 0 are one point.
  used_.set(key, *value == Value(0.0) ? Value(0.0) : *value);
  return *used_.find(key);
}

double Keys::number(std::string_view key) {
  const Value& given = value(key);
  if (is_matrix(given)) {
    throw Refusal(std::string(key), "a formula names this key, and it is a matrix here",
                  "Write a number in that formula.");
  }
  return std::get<double>(given);
}

std::string Keys::choice(std::string_view key) {
  return std::get<std::string>(read(key, std::nullopt));
}

double Keys::number(std::string_view key, double fallback) {
  return std::get<double>(read(key, fallback));
}

std::string Keys::choice(std::string_view key, std::string_view fallback) {
  return std::get<std::string>(read(key, std::string(fallback)));
}

std::optional<double> Keys::optional_number(std::string_view key) {
  return is_set(key) ? std::optional(number(key)) : std::nullopt;
}

bool Keys::is_set_to(std::string_view key, std::string_view name) const {
  const auto* text = std::get_if<std::string>(source_.find(key));
  return text != nullptr && *text == name;
}

bool Keys::is_set(std::string_view key) const {
  return source_.find(key) != nullptr;
}

bool Keys::has_read(std::string_view key) const {
  return used_.find(key) != nullptr;
}

std::optional<double> Keys::named(std::string_view name) {
  const KeySpec* spec = catalog_.find_key(name);
  if (spec == nullptr) {
    const auto* own = std::get_if<double>(source_.find(name));
    if (own != nullptr) used_.set(name, *own);
    return own != nullptr ? std::optional(*own) : std::nullopt;
  }
  if (!spec->is_numeric()) return std::nullopt;
  if (has_read(name) || source_.find(name) != nullptr) return number(name);
  const bool copies = spec->roles && !spec->roles->copies.empty();
  const std::optional<double> original = copies ? named(spec->roles->copies) : std::nullopt;
  return original ? std::optional(number(name, *original)) : std::nullopt;
}

}  // namespace learnsweep
