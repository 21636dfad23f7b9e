#include "cli/sweep_argument.hpp"

#include <algorithm>

#include "text/csv.hpp"

namespace learnsweep::cli {

std::vector<Option> sweep_options(const std::vector<Option>& others) {
  std::vector<Option> options{
      {Option::Kind::positional, "SWEEP", "The sweep file"},
      {Option::Kind::value, "--set", "Override a key of the sweep file", "KEY=VALUE"}};
  options.insert(options.end(), others.begin(), others.end());
  return options;
}

Sweep sweep_from(const Catalog& catalog, const Arguments& arguments) {
  return read_sweep(catalog, arguments.value("SWEEP").value_or(""), arguments.all("--set"));
}

std::vector<std::string> keys_in_use(const Catalog& catalog, const Sweep& sweep) {
  std::vector<std::string> names;
  for (const KeySpec& key : all_keys(catalog, sweep.protocol)) {
    if (std::ranges::any_of(sweep.requests, [&](const Request& request) {
          return request.point.find(key.name) != nullptr;
        })) {
      names.push_back(key.name);
    }
  }
  return names;
}

std::string key_headings(std::span<const std::string> keys) {
  std::string text;
  for (const std::string& key : keys) text += csv_text(key) + ',';
  return text;
}

std::string key_fields(std::span<const std::string> keys, const Point& point) {
  std::string text;
  for (const std::string& key : keys) {
    const Value* value = point.find(key);
    text += (value != nullptr ? csv_value(*value) : "") + ',';
  }
  return text;
}

}  // namespace learnsweep::cli
