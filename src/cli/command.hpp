#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "learnsweep/models/catalog.hpp"

// Commands describe their options as plain data, so that only one file includes CLI11.

namespace learnsweep::cli {

struct Option {
  /// One with a value may be given many times. A positional is required, unless `optional`.
  enum class Kind : std::uint8_t { flag, value, positional, optional };

  Kind kind;
  std::string name;  ///< "--threads", or "SWEEP" for a positional
  std::string help;
  std::string value_name;  ///< "N", in the help
  std::string short_name;  ///< "-o"
};

/// The options that were given, by `Option::name`.
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;
  std::vector<std::string> rest;  ///< see `Command::passes_rest_on`

  [[nodiscard]] bool has(const std::string& name) const { return given.contains(name); }
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>{};
  }
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const {
    return has(name) ? std::optional(given.at(name).back()) : std::nullopt;
  }
};

struct Command {
  std::string name;
  std::string summary;
  std::string details;  ///< ends the command's help: examples and exit codes
  std::vector<Option> options;
  /// Returns the exit code. An InputError becomes exit code 2, and any other exception 1.
  std::function<int(const Catalog&, const Arguments&)> run;
  /// Under a launcher, other commands run on rank 0 alone.
  bool on_all_ranks = false;
  /// All that follows "--" is for another program.
  bool passes_rest_on = false;
  std::string alias;  ///< another spelling of the name
};

}  // namespace learnsweep::cli
