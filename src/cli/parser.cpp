#include "cli/parser.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <nlohmann/json.hpp>

#include "learnsweep/numerics/build_info.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::cli {
namespace {

constexpr const char* kOverviewFooter = R"(A first sweep:
  {0} example demo > sweep.yaml
  {0} check sweep.yaml          # is it valid, and what will it cost?
  {0} run sweep.yaml            # writes sweep.h5; run it again to resume
  {0} summary sweep.h5          # simulation beside theory, as CSV

Exit codes:
  0   complete
  1   I/O or internal error
  2   bad input; nothing was written
  3   finished, but some trajectories failed
  75  stopped early; run again to continue)";

std::string version_text() {
  const BuildInfo& build = build_info();
  return fmt::format("learnsweep {}\ncommit: {}\ncompiler: {}\ninstruction set: {}\n",
                     build.version, build.commit, build.compiler, instruction_level());
}

/// The manual's tables are made from this. CLI11's own layout differs between its versions.
std::string commands_as_json(std::span<const Command> commands) {
  nlohmann::ordered_json all;
  for (const Command& command : commands) {
    nlohmann::ordered_json options;
    for (const Option& option : command.options) {
      options.push_back({{"name", option.name},
                         {"short_name", option.short_name},
                         {"value", option.value_name},
                         {"help", option.help}});
    }
    all.push_back({{"name", command.name},
                   {"summary", command.summary},
                   {"details", command.details},
                   {"options", options}});
  }
  return all.dump(2) + "\n";
}

/// Later versions of CLI11 would reflow the examples and tables with which a help ends.
void keep_footers_as_written(auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); })
    formatter.enable_footer_formatting(false);
}

void declare(CLI::App& app, const Option& option, Arguments& arguments) {
  const std::string names =
      option.short_name.empty() ? option.name : option.short_name + "," + option.name;
  CLI::Option* declared = nullptr;
  if (option.kind == Option::Kind::flag) {
    declared = app.add_flag(names, option.help)->check([](const std::string& value) -> std::string {
      return value == "true" ? "" : "it takes no value. Give it alone, or leave it out";
    });
  } else {
    declared = app.add_option(names, option.help)->type_name(option.value_name);
  }
  declared->required(option.kind == Option::Kind::positional)->take_all();
  declared->each([&](const std::string& value) { arguments.given[option.name].push_back(value); });
}

/// CLI11 lists the words that it could not place, but suggests nothing.
std::string complaint_about_extras(CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return "";
  const std::string& word = extras.front();
  std::vector<std::string> names;
  if (app.get_parent() == nullptr) {
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    const std::string nearest = nearest_name(word, names);
    return in_quotes(word) + " is not a command. " +
           (nearest.empty() ? "Begin with " + listed(names) + "."
                            : "Did you mean " + nearest + "?");
  }
  if (!word.starts_with('-')) return "unexpected argument " + in_quotes(word) + ".";
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
  const std::string nearest = nearest_name(word.substr(0, word.find('=')), names);
  return "unknown option " + in_quotes(word) +
         (nearest.empty() ? "." : " (did you mean " + nearest + "?).");
}

}  // namespace

Invocation parse_command_line(const std::string& program, std::vector<std::string> words,
                              std::span<const Command> commands) {
  if (words == std::vector<std::string>{"help", "--json"})
    return {.text = commands_as_json(commands)};
  Invocation invocation;
  CLI::App app("Sweeps of on-line learning, with the theory beside them.", program);
  keep_footers_as_written(*app.get_formatter());
  app.require_subcommand(0, 1)->footer(fmt::format(kOverviewFooter, program));
  app.set_version_flag("--version", version_text(),
                       "Print the version, commit, compiler and instruction set");
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary)->group("Commands");
    if (!command.alias.empty()) parser->alias(command.alias);
    parser->footer(command.details)->preparse_callback([&](std::size_t) {
      invocation.command = &command;
    });
    for (const Option& option : command.options) declare(*parser, option, invocation.arguments);
    if (!command.passes_rest_on || words.empty() || words.front() != command.name) continue;
    // As a positional, the rest would also take in a second file before the "--".
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end()) invocation.arguments.rest.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  if (!words.empty() && words.front() == "help") words.front() = "--help";

  std::string complaint;
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    if (invocation.command != nullptr) return invocation;
    throw InputError("no command was given.\n\n" + app.help());
  } catch (const CLI::CallForVersion& version) {
    return {.text = version.what()};
  } catch (const CLI::CallForHelp&) {
    if (app.remaining().empty()) return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    complaint = std::string(error.what()) + ".";
  }
  const bool in_command = invocation.command != nullptr && app.remaining().empty();
  CLI::App& parser = in_command ? *app.get_subcommands().front() : app;
  if (std::string extras = complaint_about_extras(parser); !extras.empty()) complaint = extras;
  throw InputError(fmt::format("{} See \"{}{} --help\".", complaint, program,
                               in_command ? " " + parser.get_name() : ""));
}

}  // namespace learnsweep::cli
