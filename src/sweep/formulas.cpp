#include "sweep/formulas.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "formula/tokens.hpp"
#include "models/measure/measures.hpp"
#include "sweep/grid.hpp"
#include "sweep/plain_text.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::sweep_file {
namespace {

/// What every results file or summary has, whatever its models.
constexpr auto kFrameNames =
    std::to_array<std::string_view>({"alpha",         "alpha_max",      "checksum",
                                     "interruptions", "message",        "message_character",
                                     "n_diverged",    "n_failed",       "note_character",
                                     "point",         "point_checksum", "replica",
                                     "replicas",      "revision",       "run",
                                     "run_character", "runs",           "state",
                                     "state_size",    "state_word",     "status",
                                     "step",          "precision",      "max_replicas",
                                     "n_stopped",     "mean_over"});

constexpr auto kTimeWords =
    std::to_array<std::string_view>({"alpha", "t", "time", "step", "steps"});

/// The spelling of `word` as one of `variables`, in which h1 stands for h2 too and Q[1,1] for
/// Q[1,2].
std::optional<std::string> as_variable(const std::string& word,
                                       std::span<const std::string> variables) {
  const auto exact = std::ranges::find(variables, word, folded);
  if (exact != variables.end()) return *exact;
  const std::size_t number = word.find_first_of("[123456789");
  if (number == std::string::npos) return std::nullopt;
  const bool indexed = word[number] == '[';
  if (!indexed && word.find_first_not_of("0123456789", number) != std::string::npos)
    return std::nullopt;
  const char* ones = !indexed ? "1" : word.find(',') == std::string::npos ? "[1]" : "[1,1]";
  const auto first = std::ranges::find(variables, word.substr(0, number) + ones, folded);
  if (first == variables.end()) return std::nullopt;
  return first->substr(0, number) + word.substr(number);
}

/// The places whose formulas have this variable.
std::vector<std::string> homes_of(const Catalog& catalog, const std::string& word) {
  std::vector<std::string> homes;
  for (const auto& [key, variables] : variables_by_key(catalog)) {
    if (as_variable(word, variables)) homes.push_back(key);
  }
  return homes;
}

}  // namespace

std::vector<std::pair<std::string, std::vector<std::string>>> variables_by_key(
    const Catalog& catalog) {
  std::vector<std::pair<std::string, std::vector<std::string>>> places;
  for (const KeySpec& key : catalog.keys()) {
    if (!key.variables.empty()) places.emplace_back(key.name, key.variables);
  }
  places.emplace_back("measure", measure_variables(catalog));
  return places;
}

void add_words(const Node& node, std::set<std::string>& words) {
  for (const std::string& word : formula::words_in(node.text)) words.insert(folded(word));
  for (const NodePtr& item : node.items) add_words(*item, words);
  for (const Entry& entry : node.entries) add_words(*entry.value, words);
}

Vocabulary::Vocabulary(const Catalog& catalog, const Node& root, Faults& faults)
    : catalog_(catalog) {
  for (const KeySpec& key : catalog.keys()) keys_.emplace(folded(key.name), &key);
  std::set<std::string> named;
  std::set<std::string> measured;
  if (const Entry* measure = root.find("measure")) add_words(*measure->value, measured);
  std::vector<const Entry*> unknown;
  for (const Entry& top : root.entries) {
    if (folded(top.key) != "sweep") {
      add_words(*top.value, named);
      continue;
    }
    for (const NodePtr& grid : grid_nodes(top)) {
      for (const Entry& entry : grid->entries) {
        const KeySpec* key = find(entry.key);
        if (key == nullptr) unknown.push_back(&entry);
        if (key != nullptr && key->is_numeric() && std::ranges::count(given_, key->name) == 0)
          given_.push_back(key->name);
        if (key == nullptr || key->is_numeric() || !key->variables.empty() ||
            key->kind == KeySpec::Kind::formula)
          add_words(*entry.value, named);
      }
    }
  }
  for (const Entry* entry : unknown) {
    if (find(entry->key) != nullptr || !formula::is_identifier(entry->key)) continue;
    if (given_.size() < catalog.keys().size() + kMaxOwnKeys && why_taken(entry->key).empty())
      given_.push_back(entry->key);
    if (!named.contains(folded(entry->key))) continue;
    if (own_keys_.size() == kMaxOwnKeys) {
      faults.stop({entry->place, entry->key,
                   fmt::format("the sweep has over {} keys of its own, the limit", kMaxOwnKeys),
                   "Define the rest inside the formulas, as in \"a = 2; a*h\"."});
    } else if (why_taken(entry->key).empty()) {
      keys_[folded(entry->key)] = &own_keys_.emplace_back(KeySpec{.name = entry->key});
      if (measured.contains(folded(entry->key))) measured_keys_.push_back(entry->key);
    }
  }
}

const KeySpec* Vocabulary::find(std::string_view name) const {
  if (const KeySpec* exact = catalog_.find_key(name)) return exact;
  const auto found = keys_.find(folded(name));
  return found != keys_.end() ? found->second : nullptr;
}

bool Vocabulary::is_dataset(std::string_view name) const {
  const auto is_it = [&](const QuantitySpec& spec) {
    return spec.name == name || std::ranges::count(spec.axes, name) > 0;
  };
  const KeySpec* key = find(name);
  return name.starts_with("theory_") || name == "learnsweep_facts" ||
         std::ranges::count(kFrameNames, name) > 0 ||
         std::ranges::any_of(catalog_.quantities(), is_it) || (key != nullptr && key->name == name);
}

std::string Vocabulary::why_taken(std::string_view name) const {
  const std::string word = folded(name);
  if (is_dataset(name) || is_dataset(word)) return "a dataset of the results";
  const auto is_local = [&](const std::string& home) {
    const KeySpec* key = catalog_.find_key(home);
    return key != nullptr && key->has_local_variables;
  };
  if (!std::ranges::all_of(homes_of(catalog_, word), is_local)) return "a variable of formulas";
  if (formula::is_reserved_word(word) || word == "none") return "a word of the formula language";
  return match_name(word, top_level_names()) ? "a key of the top level" : "";
}

std::vector<std::string> Vocabulary::warnings() const {
  std::vector<std::string> warnings;
  for (const KeySpec& key : own_keys_) {
    const std::string nearest = nearest_name(key.name, key_names(catalog_));
    // Short names, and those such as noise0 or beta, resemble a key by chance or on purpose.
    if (nearest.size() < 5 || folded(key.name).starts_with(folded(nearest)) ||
        nearest.size() > key.name.size() + 1) {
      continue;
    }
    warnings.push_back(
        fmt::format("{} is a key of your own, and does not set {}.", key.name, nearest));
  }
  return warnings;
}

std::string Vocabulary::canonical(std::string_view text, const KeySpec& key, Use use) const {
  const auto spelling = [&](const std::string& word) -> std::optional<std::string> {
    if (auto variable = as_variable(word, key.variables)) return variable;
    const KeySpec* named = use == Use::constant ? nullptr : find(word);
    return named != nullptr && named->is_numeric() ? std::optional(named->name) : std::nullopt;
  };
  formula::Formula parsed = formula::parse(text);
  if (key.has_memories) parsed.find_memories();
  check_letter_case(text, parsed, key);
  std::string spelt = formula::print(
      parsed, [&](const std::string& word) { return spelling(word).value_or(word); });
  for (const formula::Syntax* name : parsed.free_names()) {
    if (spelling(folded(name->text))) continue;
    if (use == Use::variables) throw WrongName(misplaced(parsed, *name, key, use), spelt);
    throw misplaced(parsed, *name, key, use);
  }
  return spelt;
}

// Letter case is ignored, so `m` and `M` are one name. Whoever types both means two things.
void Vocabulary::check_letter_case(std::string_view text, const formula::Formula& parsed,
                                   const KeySpec& key) const {
  for (const formula::Token& token : formula::tokens_of(text)) {
    const KeySpec* named = token.kind == formula::Token::Kind::name ? find(token.text) : nullptr;
    if (named == nullptr || !named->is_numeric()) continue;
    const std::string word = folded(token.text);
    const auto own =
        std::ranges::find(parsed.definitions, word, &formula::Formula::Definition::name);
    std::optional<std::string> other;
    if (own != parsed.definitions.end()) {
      if (own->is_memory || own->at <= token.at) other = text.substr(own->at, word.size());
    } else if (key.has_local_variables) {
      other = as_variable(word, key.variables);
    }
    if (other && token.text == named->name && token.text != *other) {
      throw formula::Mistake(
          token.at, fmt::format("{} would mean {} here, and not the key", token.text, *other),
          "Letter case does not matter, so give one of the two another name.");
    }
    if (!other && key.has_memories && word.size() == 1 && token.text != named->name) {
      throw formula::Mistake(
          token.at, token.text + " is used, but is never defined",
          fmt::format("Define a memory as in \"{0} = 0.9*{0} + g; {0}\", or write {1} for the key.",
                      token.text, named->name));
    }
  }
}

// No remedy here lists `key.variables`: those are of all models, and each model has only some.
formula::Mistake Vocabulary::misplaced(const formula::Formula& parsed, const formula::Syntax& name,
                                       const KeySpec& key, Use use) const {
  const std::string word = folded(name.text);
  const auto refusal = [&](std::string_view problem, const std::string& remedy) {
    return formula::Mistake(name.at, fmt::format("{} {}", name.text, problem), remedy);
  };
  const KeySpec* named = find(word);
  if (key.has_memories) {
    return refusal("is used, but is never defined",
                   fmt::format("Define a memory as in \"{0} = 0.9*{0} + g; {0}\". If it is a "
                               "constant, add it to the grid, as in \"{0}: 0.5\".",
                               name.text));
  }
  if (named != nullptr && !named->is_numeric())
    return refusal("is not a numeric key", "Name only keys whose values are numbers.");
  if (named != nullptr) {
    return refusal("differs between points, and cannot stand here",
                   "Use a constant. To scale a range, give it to a key of your own, as in "
                   "\"gamma: {from: 1, to: 4, step: 1}\" with \"eta: gamma/N\".");
  }
  const bool means_time = std::ranges::count(kTimeWords, word) > 0;
  if (means_time && use == Use::number) {
    return refusal("changes during a run, while this key is worked out once",
                   key.name.starts_with("eta")
                       ? "For a rate that changes, keep eta constant and add a factor, as in "
                         "\"schedule: 1/(1 + alpha)\"."
                       : "It cannot depend on time. Give it a value that holds for the whole run.");
  }
  if (means_time && as_variable("alpha", key.variables))
    return refusal("is unknown", "Time is alpha, the number of examples over N.");
  if (const std::vector<std::string> homes = homes_of(catalog_, word); !homes.empty()) {
    return refusal("does not exist here",
                   fmt::format("Some models have it in {}.{}", listed(homes, "and"),
                               use == Use::number     ? " Here, use numeric keys."
                               : use == Use::constant ? " Here, use constants."
                                                      : ""));
  }
  return refusal("is unknown", remedy_for_unknown(parsed, name.text, key, use));
}

std::string Vocabulary::remedy_for_unknown(const formula::Formula& parsed, const std::string& name,
                                           const KeySpec& key, Use use) const {
  const std::string word = folded(name);
  const auto is_variable = [&](const std::string& text) {
    return as_variable(folded(text), key.variables).has_value();
  };
  if (word == "e") return "Write exp(x).";
  if (word.size() == 2 && is_variable(word.substr(0, 1)) && is_variable(word.substr(1)))
    return fmt::format("For a product, write {}*{}.", word[0], word[1]);
  std::vector<std::string> names = key.variables;
  if (use != Use::constant) names.insert(names.end(), given_.begin(), given_.end());
  if (const std::string nearest = nearest_name(word, names); !nearest.empty())
    return "Did you mean " + nearest + "?";

  const bool is_alone = parsed.result.kind == formula::Syntax::Kind::name;
  const bool may_be_own = !is_alone && use != Use::constant && why_taken(name).empty();
  std::string own_key =
      fmt::format("If it is a constant, add it to the grid, as in \"{}: 0.5\".", name);
  if (use != Use::variables) return may_be_own ? own_key : "Write a number such as 0.5 or 1e-3.";
  // In a formula that has no variable, the unknown name is meant as one.
  if (std::ranges::none_of(parsed.free_names(), is_variable, &formula::Syntax::text))
    return "It is none of this key's variables.";
  if (word == "x" || word == "w")
    return "A formula cannot name the input or the weights themselves.";
  return may_be_own ? own_key : "It is none of this key's variables.";
}

}  // namespace learnsweep::sweep_file
