#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/table.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"
#include "text/split.hpp"

namespace learnsweep::cli {
namespace {

struct ShippedSweep {
  std::string_view name;
  std::string_view text;
};

constexpr auto kShippedSweeps = std::to_array<ShippedSweep>({
#include "shipped_sweeps.inc"
});

/// The first sentence of the comment with which a sweep begins.
std::string first_sentence(std::string_view text) {
  std::string comment;
  for (const std::string& line : split(text, "\n")) {
    if (!line.starts_with("# ")) break;
    comment += line.substr(2) + " ";
  }
  return comment.substr(0, comment.find(". "));
}

int print_example(const Catalog& /*catalog*/, const Arguments& arguments) {
  std::vector<std::string> names;
  std::vector<Row> rows;
  const std::string typed = arguments.value("NAME").value_or("");
  const std::string wanted = folded(typed);
  for (const auto& [name, text] : kShippedSweeps) {
    if (wanted == folded(name) || wanted == folded(name) + ".yaml") {
      print_result(text);
      return 0;
    }
    names.emplace_back(name);
    rows.push_back({std::string(name), first_sentence(text)});
  }
  if (arguments.has("NAME")) {
    const std::string nearest = nearest_name(typed, names);
    throw InputError(fmt::format("there is no example {}. {}Without a name, they are listed",
                                 in_quotes(typed),
                                 nearest.empty() ? "" : "Did you mean " + nearest + "? "));
  }
  print_result(aligned(rows));
  return 0;
}

}  // namespace

Command example_command() {
  return {.name = "example",
          .summary = "List the sweeps that come with the program, or print one",
          .details =
              "Example:\n"
              "  learnsweep example demo > demo.yaml\n"
              "  learnsweep run demo.yaml",
          .options = {{Option::Kind::optional, "NAME", "The sweep to print"}},
          .run = print_example};
}

}  // namespace learnsweep::cli
