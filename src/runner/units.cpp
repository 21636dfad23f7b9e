#include "runner/units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace learnsweep::runner {
namespace {

/// A number, and the characters between it and the next.
struct Term {
  double number = 0;
  std::string unit;
};

bool starts_number(char c) {
  return (c >= '0' && c <= '9') || c == '.';
}

/// Empty if the text does not start with a number.
std::vector<Term> terms_of(std::string_view text) {
  std::vector<Term> terms;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    Term& term = terms.emplace_back();
    const auto [after, error] = std::from_chars(at, end, term.number);
    if (!starts_number(*at) || error != std::errc()) return {};
    for (at = after; at != end && !starts_number(*at); ++at) {
      if (*at != ' ') term.unit += static_cast<char>(std::tolower(static_cast<unsigned char>(*at)));
    }
  }
  return terms;
}

constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kDay = 86400;

std::optional<double> slurm_duration(const std::vector<Term>& terms) {
  struct Spelling {
    std::string_view separators;
    std::array<double, 4> units;
  };
  constexpr std::array kSpellings{Spelling{"|", {kMinute}},
                                  Spelling{":||", {kMinute, 1}},
                                  Spelling{":|:||", {kHour, kMinute, 1}},
                                  Spelling{"-||", {kDay, kHour}},
                                  Spelling{"-|:||", {kDay, kHour, kMinute}},
                                  Spelling{"-|:|:||", {kDay, kHour, kMinute, 1}}};
  std::string separators;
  for (const Term& term : terms) separators += term.unit + "|";
  const auto* spelling = std::ranges::find(kSpellings, separators, &Spelling::separators);
  if (spelling == kSpellings.end()) return std::nullopt;
  double seconds = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) seconds += terms[i].number * spelling->units[i];
  return seconds;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  for (const std::string_view endless : {"UNLIMITED", "unlimited", "INFINITE", "infinite"}) {
    if (text == endless) return std::numeric_limits<double>::infinity();
  }
  const std::vector<Term> terms = terms_of(text);
  if (terms.empty()) return std::nullopt;
  if (const auto seconds = slurm_duration(terms)) return seconds;

  using Unit = std::pair<std::string_view, double>;
  constexpr std::array kUnits{Unit{"ms", 1e-3},     Unit{"s", 1},     Unit{"m", kMinute},
                              Unit{"min", kMinute}, Unit{"h", kHour}, Unit{"d", kDay}};
  double seconds = 0;
  for (const Term& term : terms) {
    const auto* unit = std::ranges::find(kUnits, term.unit, &Unit::first);
    if (unit == kUnits.end()) return std::nullopt;
    seconds += term.number * unit->second;
  }
  return seconds;
}

std::optional<double> parse_size(std::string_view text) {
  const std::vector<Term> terms = terms_of(text);
  if (terms.size() != 1) return std::nullopt;
  const std::string unit = terms[0].unit.empty() ? "m" : terms[0].unit;
  if (unit == "b") return terms[0].number;
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
    return std::nullopt;
  }
  return terms[0].number * std::pow(1024.0, static_cast<double>(power + 1));
}

}  // namespace learnsweep::runner
