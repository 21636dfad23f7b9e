#include "sweep/rewriting.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "sweep/reading.hpp"
#include "text/spelling.hpp"
#include "text/split.hpp"

namespace learnsweep::sweep_file {
namespace {

NodePtr scalar_node(std::string text) {
  return std::make_shared<Node>(Node{.kind = Node::Kind::scalar, .text = std::move(text)});
}

NodePtr node_of_value(const Value& value) {
  if (!is_matrices(value) && !is_matrix(value)) return scalar_node(to_text(value));
  Faults unused("");
  return parse_document(to_text(value), unused);
}

/// The keys that a grid's point at `position` needs, directly or through formulas.
std::set<std::string> needed_keys(const Catalog& catalog, const Protocol& protocol,
                                  const Grid& grid, const Position& position) {
  std::vector<std::size_t> read;
  const GridSource source(catalog, grid, position, read);
  const Point point = source.request_for(catalog.build(source, protocol.record).point).point;
  std::set<std::string> keys;
  for (const std::size_t axis : read) {
    const KeySpec& key = *grid.axes[axis].key;
    if (key.is_numeric() || point.find(key.name) != nullptr) keys.insert(key.name);
  }
  return keys;
}

/// One point of `grid`, whose text is `typed`.
Node point_node(const Catalog& catalog, const Protocol& protocol, const Node& typed, Grid grid,
                Position position, const Request& request, const Amendment& amendment) {
  for (const auto& [key, value] : amendment.values.values()) {
    if (grid.find(key) == nullptr) {
      grid.axes.push_back({catalog.find_key(key)});
      position.push_back(0);
    }
    const auto axis = static_cast<std::size_t>(grid.find(key) - grid.axes.data());
    grid.axes[axis].values = {value};
    position[axis] = 0;
  }
  const std::set<std::string> needed = needed_keys(catalog, protocol, grid, position);
  Node node{.kind = Node::Kind::mapping};
  for (std::size_t i = 0; i < grid.axes.size(); ++i) {
    const std::string& key = grid.axes[i].key->name;
    const std::optional<Value>& value = grid.axes[i].values[position[i]];
    const Entry* entry = typed.find(key);
    const bool is_amended = amendment.values.find(key) != nullptr;
    const bool stays = !is_amended && entry != nullptr && entry->value->kind == Node::Kind::scalar;
    if ((!value && !stays) || !needed.contains(key) || (entry == nullptr && !is_amended) ||
        std::ranges::count(amendment.dropped, key) > 0)
      continue;
    node.entries.push_back({key, {}, stays ? entry->value : node_of_value(*value)});
  }

  // A later grid may have asked for more of the same point.
  std::vector<std::size_t> read;
  const Request own = GridSource(catalog, grid, position, read).request_for({});
  const auto raise = [&](const char* key, double here, double wanted) {
    if (here == wanted) return;
    node.erase(key);
    if (std::isfinite(wanted)) node.entries.push_back({key, {}, node_of_value(wanted)});
  };
  raise("replicas", static_cast<double>(own.replicas), static_cast<double>(request.replicas));
  raise("precision", own.precision, request.precision);
  if (own.replicas != request.replicas || own.max_replicas != request.max_replicas)
    raise("max_replicas", 0, static_cast<double>(request.max_replicas));
  raise("alpha_max", own.alpha_max, request.alpha_max);
  return node;
}

std::string list_item(const std::string& grid, std::span<const std::string> comments) {
  std::string text = "\n";
  for (const std::string& comment : comments) {
    for (const std::string& line : split(comment, "\n")) text += "  # " + line + '\n';
  }
  const char* indent = "  - ";
  for (const std::string& line : split(grid, "\n"))
    text += std::exchange(indent, "    ") + line + '\n';
  return text;
}

}  // namespace
}  // namespace learnsweep::sweep_file

namespace learnsweep {

std::string rewritten_sweep(const Catalog& catalog, const Sweep& sweep,
                            std::span<const Amendment> amendments) {
  using namespace sweep_file;
  std::string text;
  const auto write = [&](const Node& root, std::span<const Grid> grids,
                         std::span<const Mention> mentions) {
    const std::vector<NodePtr> typed = grid_nodes(*root.find("sweep"));
    // Points that have become equal share a grid.
    std::vector<std::string> order;
    std::map<std::string, std::vector<std::string>> comments;
    for (std::size_t i = 0; i < mentions.size(); ++i) {
      const std::size_t grid = mentions[i].grid;
      const auto [item, is_new] = comments.try_emplace(
          emit_document(point_node(catalog, sweep.protocol, *typed[grid], grids[grid],
                                   mentions[i].position, sweep.requests[i], amendments[i])));
      if (is_new) order.push_back(item->first);
      std::ranges::copy(amendments[i].comments, std::back_inserter(item->second));
    }
    Node top = root;
    top.erase("sweep");
    text = emit_document(top) + "sweep:";
    for (const std::string& grid : order) text += list_item(grid, comments[grid]);
  };
  std::ignore = parse_for(Goal::theory, catalog, sweep.text, "the sweep", {}, write);
  return text;
}

bool has_formula_naming(const Sweep& sweep, std::string_view key, std::string_view except) {
  using namespace sweep_file;
  Faults unused("");
  const NodePtr root = parse_document(sweep.text, unused);
  for (const NodePtr& grid : grid_nodes(*root->find("sweep"))) grid->erase(except);
  std::set<std::string> words;
  add_words(*root, words);
  return words.contains(folded(key));
}

}  // namespace learnsweep
