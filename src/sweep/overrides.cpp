#include "sweep/overrides.hpp"

#include <fmt/format.h>

#include "sweep/grid.hpp"
#include "sweep/numbers.hpp"
#include "sweep/plain_text.hpp"
#include "text/spelling.hpp"

namespace learnsweep::sweep_file {
namespace {

std::optional<Entry> parse_assignment(std::string_view assignment, Faults& faults) {
  const std::string text = well_formed(plain_layout(assignment));
  const Place place = faults.add_option("--set", text);
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || trimmed(text.substr(equals + 1)).empty()) {
    faults.add({place, "", "no value is given", "Write KEY=VALUE, as in N=1000."});
    return std::nullopt;
  }
  const NodePtr value = parse_document(text.substr(equals + 1), faults, place);
  if (!value) return std::nullopt;
  return Entry{plain_word(trimmed(text.substr(0, equals))), place, value};
}

/// Null removes the key.
void assign(Node& mapping, const Entry& entry) {
  if (entry.value->kind == Node::Kind::null) {
    mapping.erase(entry.key);
  } else if (const Entry* old = mapping.find(entry.key)) {
    mapping.entries[static_cast<std::size_t>(old - mapping.entries.data())] = entry;
  } else {
    mapping.entries.push_back(entry);
  }
}

/// As in alpha.to=100. False if `key` is not a range here.
bool assign_part(Node& mapping, const std::string& key, const Entry& part) {
  const Entry* whole = mapping.find(key);
  if (whole == nullptr || whole->value->kind != Node::Kind::mapping) return false;
  const auto changed = std::make_shared<Node>(*whole->value);
  if (folded(key) != "measure" && folded(part.key) == "step") changed->erase("points");
  if (folded(key) != "measure" && folded(part.key) == "points") changed->erase("step");
  assign(*changed, part);
  assign(mapping, {key, whole->place, changed});
  return true;
}

std::vector<Node*> grids_of(const Node& root) {
  std::vector<Node*> grids;
  if (const Entry* sweep = root.find("sweep")) {
    for (const NodePtr& grid : grid_nodes(*sweep)) {
      if (grid->kind == Node::Kind::mapping) grids.push_back(grid.get());
    }
  }
  return grids;
}

/// So that a change to one grid reaches neither its anchor nor the aliases of it.
void unshare_grids(Node& root) {
  const Entry* sweep = root.find("sweep");
  if (sweep == nullptr || sweep->value->kind == Node::Kind::null) return;
  const auto copy = std::make_shared<Node>(*sweep->value);
  for (NodePtr& grid : copy->items) grid = std::make_shared<Node>(*grid);
  assign(root, {sweep->key, sweep->place, copy});
}

void replace_aliases(const Catalog& catalog, Node& root, Faults& faults) {
  for (Node* grid : grids_of(root)) {
    for (Entry& entry : grid->entries) {
      const std::string name = without_alias(catalog, entry.key);
      if (name != entry.key && grid->find(name) != nullptr)
        faults.stop({entry.place, entry.key, "this is another spelling of " + name, "Keep one."});
      entry.key = name;
    }
  }
}

void apply_override(const Catalog& catalog, std::string_view assignment,
                    const std::set<std::string>& words, Node& root, Faults& faults) {
  std::optional<Entry> entry = parse_assignment(assignment, faults);
  if (!entry) return;
  std::string path = entry->key;
  const bool in_grids = folded(path).starts_with("sweep.");
  if (in_grids) path.erase(0, path.find('.') + 1);
  const std::size_t dot = path.find('.');
  entry->key = without_alias(catalog, path.substr(0, dot));

  std::vector<std::string> names = key_names(catalog);
  names.emplace_back("alpha_max");
  const std::vector<std::string> top_names = top_level_names();
  names.insert(names.end(), top_names.begin(), top_names.end());
  std::optional<std::string> key = match_name(entry->key, names);
  if (!key && words.contains(folded(entry->key))) {
    key = entry->key;
    // An own key keeps the file's spelling, and so its points.
    for (const Node* grid : grids_of(root)) {
      if (const Entry* old = grid->find(*key)) key = old->key;
    }
  }
  if (!key) {
    faults.add(unknown_key(*entry, names));
    return;
  }
  const bool at_top = !in_grids && match_name(*key, top_names);
  if (key == "measure" && root.find(*key) == nullptr)
    assign(root,
           {*key, entry->place, std::make_shared<Node>(Node{Node::Kind::mapping, entry->place})});
  bool applied = dot == std::string::npos;
  for (Node* target : at_top ? std::vector{&root} : grids_of(root)) {
    if (dot == std::string::npos) {
      assign(*target, {*key, entry->place, entry->value});
    } else {
      applied |= assign_part(*target, *key, {path.substr(dot + 1), entry->place, entry->value});
    }
  }
  if (!applied) {
    faults.add({entry->place, *key, "the sweep has no range under this key",
                fmt::format("Set it whole, as in {}=[1, 2].", *key)});
  }
  if (at_top && key == "sweep") unshare_grids(root);
  if (at_top && match_name(*key, replica_names())) {
    for (Node* grid : grids_of(root)) grid->erase(*key);
  }
}

}  // namespace

void apply_overrides(const Catalog& catalog, std::span<const std::string> assignments, Node& root,
                     Faults& faults) {
  // Any of these may be an own key.
  std::set<std::string> words;
  add_words(root, words);
  for (const std::string& assignment : assignments)
    add_words({.text = assignment.substr(std::min(assignment.find('='), assignment.size()))},
              words);
  unshare_grids(root);
  replace_aliases(catalog, root, faults);
  for (const std::string& assignment : assignments)
    apply_override(catalog, assignment, words, root, faults);
  replace_aliases(catalog, root, faults);
}

}  // namespace learnsweep::sweep_file
