#include "models/catalog/matrices.hpp"

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace learnsweep {

std::string text_of_matrix(const Rows& rows) {
  // nlohmann-json would write 1 as 1.0, and 0.000649 as 0.0006489999999999999.
  std::string numbers = fmt::format("{}", rows);
  std::erase(numbers, ' ');
  return numbers;
}

std::string text_of_matrices(const Matrices& matrices) {
  std::vector<std::string> members;
  for (const auto& [name, rows] : matrices)
    members.push_back(nlohmann::json(name).dump() + ':' + text_of_matrix(rows));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

Matrices matrices_in(std::string_view value) {
  try {
    const auto parsed = nlohmann::json::parse(value);
    if (parsed.is_array()) return {{"", parsed.get<Rows>()}};
    const auto named = parsed.get<std::map<std::string, Rows>>();
    return {named.begin(), named.end()};
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

std::optional<Rows> matrix_named(std::string_view name, std::string_view value) {
  try {
    return nlohmann::json::parse(value).at(std::string(name)).get<Rows>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::optional<double> common_off_diagonal(const Rows& rows) {
  const double first = rows.size() > 1 ? rows[1].at(0) : 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < rows[i].size(); ++j) {
      if (i != j && rows[i][j] != first) return std::nullopt;
    }
  }
  return first;
}

}  // namespace learnsweep
