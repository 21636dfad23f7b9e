#include "learnsweep/sweep/sweep.hpp"

#include <algorithm>
#include <iterator>
#include <system_error>

#include <fmt/format.h>

#include "models/catalog/rounding.hpp"
#include "models/data/shelf.hpp"
#include "os/posix_file.hpp"
#include "sweep/for_theory.hpp"
#include "sweep/measure.hpp"
#include "sweep/overrides.hpp"
#include "sweep/plain_text.hpp"
#include "sweep/reading.hpp"
#include "sweep/review.hpp"
#include "sweep/small_steps.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep {
namespace sweep_file {
namespace {

/// yaml-cpp reads such a file, but its bytes can be neither tidied nor stored as text.
bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string checked_text(std::string_view bytes, Faults& faults) {
  if (bytes.starts_with("\x89HDF")) {
    faults.stop({{}, "", "this is an HDF5 file, not a sweep file", "Give the sweep's YAML file."});
  }
  if (bytes.size() > kMaxFileBytes) {
    faults.stop({{},
                 "",
                 "the file is larger than the limit of 1 MiB",
                 "Write long lists as ranges, or split the sweep."});
  }
  if (is_utf16(bytes)) return std::string(bytes);
  std::string text = well_formed(plain_layout(bytes));
  // yaml-cpp would take some control characters for the end of the file.
  const auto control = std::ranges::find_if(
      text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\f'; });
  if (control != text.end()) {
    faults.stop({{1 + static_cast<int>(std::count(text.begin(), control, '\n'))},
                 "",
                 "the file is not text: it has the character " + in_quotes({control, control + 1}),
                 "Save the sweep as plain text in UTF-8."});
  }
  if (text.starts_with("```")) {
    faults.stop({{1}, "", "the file begins with a Markdown fence", "Remove the lines of ```."});
  }
  return without_tab_indentation(text, faults);
}

NodePtr read_root(const std::string& text, Faults& faults) {
  NodePtr root = parse_document(text, faults);
  if (!root) faults.throw_if_any();
  if (root->kind != Node::Kind::mapping) {
    faults.stop({root->place, "",
                 root->kind == Node::Kind::null ? "the file is empty" : "this is not a sweep file",
                 "It needs at least \"alpha: [0, 1]\" and \"sweep: {task: ..., N: ...}\"."});
  }
  return root;
}

bool holds_anchor(const Node& node) {
  return node.aliased ||
         std::ranges::any_of(node.items, [](const NodePtr& item) { return holds_anchor(*item); }) ||
         std::ranges::any_of(node.entries, [](const Entry& e) { return holds_anchor(*e.value); });
}

/// Reports unknown and missing keys, and drops those that only give anchors a home.
void check_top_level(const Catalog& catalog, Node& root, Faults& faults) {
  const std::vector<std::string> names = top_level_names();
  const std::vector<std::string> grid_names = grid_level_names(catalog);
  std::vector<std::string> misspelt;
  std::erase_if(root.entries, [&](const Entry& entry) {
    if (match_name(entry.key, names)) return false;
    const std::string meant = nearest_name(entry.key, names);
    const bool is_slip = !meant.empty() && root.find(meant) == nullptr;
    return !is_slip && holds_anchor(*entry.value);
  });
  for (const Entry& entry : root.entries) {
    if (match_name(entry.key, names)) continue;
    if (const auto name = match_name(entry.key, grid_names)) {
      faults.add({entry.place, *name, "this key belongs to a grid", "Indent it under \"sweep:\"."});
    } else {
      faults.add(unknown_key(entry, names));
      misspelt.push_back(nearest_name(entry.key, names));
    }
  }
  const auto require = [&](const std::string& key, const std::string& remedy) {
    if (root.find(key) == nullptr && !match_name(key, misspelt)) {
      faults.add({root.place, key, "this key is missing", remedy});
    }
  };
  require("alpha", "Add the recording times, as in \"alpha: {from: 0, to: 20, points: 41}\".");
  require("sweep", "Add a grid, as in \"sweep: {task: ..., learner: ..., N: 100}\".");
}

std::vector<std::string> read_record(const Catalog& catalog, const Entry& entry,
                                     ValueReader& reader) {
  if (entry.value->kind == Node::Kind::list && entry.value->items.empty()) return {};
  KeySpec key{.name = "record", .kind = KeySpec::Kind::choice, .choices = record_names(catalog)};
  const std::vector<std::string> optional = key.choices;
  // To ask for what is recorded anyway does no harm.
  for (const QuantitySpec& quantity : catalog.quantities()) {
    if (quantity.record.empty() && quantity.axes.empty() &&
        quantity.scope == QuantitySpec::Scope::history) {
      key.choices.push_back(quantity.name);
    }
  }
  std::vector<std::string> record;
  for (const std::optional<Value>& name : reader.all(key, entry)) {
    if (name && std::ranges::count(optional, to_text(*name)) > 0) record.push_back(to_text(*name));
  }
  std::ranges::sort(record);
  return record;
}

std::vector<std::string> read_omit(const Catalog& catalog, const Entry& entry, ValueReader& reader,
                                   Faults& faults) {
  const bool is_list = entry.value->kind == Node::Kind::list;
  if (is_list && entry.value->items.empty()) return {};
  KeySpec key{.name = "omit", .kind = KeySpec::Kind::choice};
  for (const QuantitySpec& quantity : catalog.quantities()) {
    // The error rate is small, but can be slow to measure.
    if ((!quantity.axes.empty() || quantity.name == "eg_sign") &&
        quantity.scope != QuantitySpec::Scope::theory) {
      key.choices.push_back(quantity.name);
    }
  }
  // Letter case matters here, since q is a dataset as well as Q.
  for (const NodePtr& item : is_list ? entry.value->items : std::vector{entry.value}) {
    const std::string name = plain_word(item->text);
    if (catalog.find_quantity(name) != nullptr && std::ranges::count(key.choices, name) == 0) {
      faults.add({item->place, "omit", name + " cannot be omitted by name",
                  "Name one of these, whose theory goes with it: " + listed(key.choices) + "."});
      return {};
    }
  }
  std::vector<std::string> omit;
  for (const std::optional<Value>& name : reader.all(key, entry)) {
    if (name) omit.push_back(to_text(*name));
  }
  std::ranges::sort(omit);
  return omit;
}

/// Ascending. Of times that differ only by rounding, the earliest stays.
std::vector<double> read_times(const Entry& entry, ValueReader& reader) {
  std::vector<double> times = reader.constants({.name = "alpha", .bounds = kNonNegative}, entry);
  std::ranges::sort(times);
  std::vector<double> kept;
  for (const double time : times) {
    if (kept.empty() || !same_number(kept.back(), time)) kept.push_back(time);
  }
  return kept;
}

Protocol read_protocol(const Vocabulary& vocabulary, const Node& root, ValueReader& reader,
                       Faults& faults) {
  const Catalog& catalog = vocabulary.catalog();
  Protocol protocol;
  if (const Entry* seed = root.find("seed")) protocol.seed = reader.seed(*seed).value_or(1);
  if (const Entry* alpha = root.find("alpha")) protocol.alpha = read_times(*alpha, reader);
  if (const Entry* record = root.find("record")) {
    protocol.record = read_record(catalog, *record, reader);
  }
  if (const Entry* omit = root.find("omit"))
    protocol.omit = read_omit(catalog, *omit, reader, faults);
  if (const Entry* measure = root.find("measure"))
    protocol.measure = read_measure(*measure, vocabulary, reader, faults);
  for (const KeySpec& key : vocabulary.own_keys()) protocol.own_keys.push_back(key.name);
  std::ranges::sort(protocol.own_keys);
  return protocol;
}

std::vector<Grid> read_grids(const Vocabulary& vocabulary, const Node& root,
                             const Protocol& protocol, ValueReader& reader, Faults& faults) {
  std::vector<Axis> shared;
  for (const std::string& name : replica_names()) {
    if (const Entry* entry = root.find(name))
      shared.push_back(read_replica_key(name, *entry, reader));
  }
  const Entry* sweep = root.find("sweep");
  if (sweep == nullptr) return {};
  const std::vector<NodePtr> nodes = grid_nodes(*sweep);
  if (nodes.empty())
    faults.add({sweep->place, "sweep", "the list is empty", "Give at least one grid."});
  std::vector<Grid> grids;
  for (const NodePtr& node : nodes) {
    if (node->kind == Node::Kind::mapping) {
      grids.push_back(read_grid(vocabulary, *node, shared, protocol, reader, faults));
    } else {
      faults.add({node->kind == Node::Kind::null ? sweep->place : node->place, "sweep",
                  "a grid is needed here",
                  "Indent lines of \"key: value\" under it, with a space after each colon."});
    }
  }
  return grids;
}

/// A name that all points record without being asked must not make this another protocol.
void drop_idle_records(const Catalog& catalog, Sweep& sweep) {
  std::vector<std::string>& record = sweep.protocol.record;
  for (const QuantitySpec& spec : catalog.quantities()) {
    std::vector<std::string> without = record;
    if (spec.unasked_extent == 0 || std::erase(without, spec.record) == 0) continue;
    const auto needs_it = [&](const Request& request) {
      const auto process = catalog.build(request.point, record).process;
      return catalog.quantities_of(*process, record).size() >
             catalog.quantities_of(*process, without).size();
    };
    if (std::ranges::none_of(sweep.requests, needs_it)) record = std::move(without);
  }
}

bool has_idle_limit(const Catalog& catalog, std::span<const Grid> grids, const Sweep& sweep) {
  const auto has_limit = [](const Grid& grid) { return grid.find("max_replicas") != nullptr; };
  const auto doubles = [](const Request& request) { return request.precision > 0; };
  return catalog.find_key("max_replicas") == nullptr && std::ranges::any_of(grids, has_limit) &&
         std::ranges::none_of(sweep.requests, doubles);
}

/// The models themselves accept such points, which older results files may hold.
void refuse_small_steps(std::span<const Grid> grids, std::span<const Mention> mentions,
                        const Sweep& sweep, Faults& faults) {
  for (std::size_t i = 0; i < sweep.requests.size(); ++i) {
    const Request& request = sweep.requests[i];
    const double last =
        *std::prev(std::ranges::upper_bound(sweep.protocol.alpha, request.alpha_max));
    const auto size = static_cast<std::uint64_t>(request.point.number("N"));
    for (const Refusal& refusal : small_steps(request.point, step_at(last, size))) {
      const Grid& grid = grids[mentions[i].grid];
      const Axis* blamed = grid.find(refusal.key);
      faults.add({blamed != nullptr ? blamed->place : grid.place, refusal.key, refusal.problem,
                  refusal.remedy});
    }
  }
  faults.throw_if_any();
}

std::string bytes_of(const std::filesystem::path& path) {
  try {
    // One byte too many shows that a file is too long, even one that never ends.
    return read_start(path, kMaxFileBytes + 1);
  } catch (const std::system_error& error) {
    throw InputError(fmt::format("{}: cannot read the sweep file: {}. Check the path.",
                                 path.string(), error.code().message()));
  }
}

/// Takes the overrides out of the grids that do not use them, so that the text is a valid sweep.
std::string overridden_text(const Node& root, const std::vector<IdleOverride>& idle) {
  const std::vector<NodePtr> grids = grid_nodes(*root.find("sweep"));
  for (const auto& [grid, key] : idle) grids[grid]->erase(key);
  return emit_document(root);
}

}  // namespace
}  // namespace sweep_file

std::vector<std::string> record_names(const Catalog& catalog) {
  std::vector<std::string> names;
  for (const QuantitySpec& quantity : catalog.quantities()) {
    if (!quantity.record.empty() && std::ranges::find(names, quantity.record) == names.end()) {
      names.push_back(quantity.record);
    }
  }
  return names;
}

Sweep parse_sweep(const Catalog& catalog, std::string_view text, std::string_view file_name,
                  std::span<const std::string> overrides) {
  return parse_for(sweep_file::Goal::simulation, catalog, text, file_name, overrides);
}

Sweep parse_sweep_for_theory(const Catalog& catalog, std::string_view text,
                             std::string_view file_name, std::span<const std::string> overrides) {
  return parse_for(sweep_file::Goal::theory, catalog, text, file_name, overrides);
}

Sweep sweep_file::parse_for(Goal goal, const Catalog& catalog, std::string_view text,
                            std::string_view file_name, std::span<const std::string> overrides,
                            const Inspector& inspect) {
  Faults faults(file_name);
  Sweep sweep{.text = checked_text(text, faults)};
  const NodePtr root = read_root(sweep.text, faults);
  apply_overrides(catalog, overrides, *root, faults);
  check_top_level(catalog, *root, faults);

  const Vocabulary vocabulary(catalog, *root, faults);
  ValueReader reader(vocabulary, faults);
  sweep.protocol = read_protocol(vocabulary, *root, reader, faults);
  sweep.protocol.data_folder = (std::filesystem::current_path() / file_name).parent_path().string();
  const std::vector<Grid> grids = read_grids(vocabulary, *root, sweep.protocol, reader, faults);
  Points points = collect_points(catalog, grids, sweep.protocol.record, faults);
  faults.throw_if_any();

  sweep.requests = std::move(points.requests);
  sweep.formulas = std::move(points.formulas);
  drop_idle_records(catalog, sweep);
  if (goal == Goal::simulation) refuse_small_steps(grids, points.first_mentions, sweep, faults);
  const auto has_data = [](const Request& request) {
    return request.point.find(shelf::kChecksumKey) != nullptr;
  };
  if (std::ranges::none_of(sweep.requests, has_data)) sweep.protocol.data_folder.clear();
  sweep.warnings = std::move(points.warnings);
  sweep.protocol.derived_keys.assign(points.derived_keys.begin(), points.derived_keys.end());
  if (!sweep.protocol.measure.empty()) {
    std::ranges::move(
        try_measure(catalog, *root->find("measure"), sweep.protocol, sweep.requests, faults),
        std::back_inserter(sweep.warnings));
    faults.throw_if_any();
  }
  if (has_idle_limit(catalog, grids, sweep))
    sweep.warnings.emplace_back("max_replicas has no effect without precision.");
  std::ranges::move(vocabulary.warnings(), std::back_inserter(sweep.warnings));
  std::ranges::move(review(catalog, sweep), std::back_inserter(sweep.warnings));
  if (!overrides.empty() || is_utf16(text))
    sweep.text = overridden_text(*root, points.idle_overrides);
  if (inspect) inspect(*root, grids, points.first_mentions);
  return sweep;
}

Sweep read_sweep(const Catalog& catalog, const std::filesystem::path& path,
                 std::span<const std::string> overrides) {
  return parse_sweep(catalog, sweep_file::bytes_of(path), path.string(), overrides);
}

Sweep read_sweep_for_theory(const Catalog& catalog, const std::filesystem::path& path,
                            std::span<const std::string> overrides) {
  return parse_sweep_for_theory(catalog, sweep_file::bytes_of(path), path.string(), overrides);
}

}  // namespace learnsweep
