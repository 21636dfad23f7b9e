#include "sweep/variation.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "sweep/reading.hpp"
#include "text/phrases.hpp"

namespace learnsweep::sweep_file {
namespace {

/// NaN for a matrix.
double number_in(const Value& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr ? *number : NAN;
}

class GridVariation final : public Variation {
 public:
  GridVariation(const Catalog& catalog, const Sweep& sweep, KeySpec key,
                std::span<const Grid> grids, std::span<const Mention> mentions)
      : catalog_(catalog),
        sweep_(sweep),
        key_(std::move(key)),
        grids_(grids),
        mentions_(mentions) {}

  [[nodiscard]] const KeySpec& key() const override { return key_; }

  [[nodiscard]] double value(std::size_t request) const override {
    if (const Value* own = sweep_.requests[request].point.find(key_.name)) return number_in(*own);
    // Only a formula may name the key, or a model may read it only where it is set.
    const Mention& mention = mentions_[request];
    std::vector<std::size_t> read;
    try {
      const GridSource source(catalog_, grids_[mention.grid], mention.position, read);
      const Value* given = source.find(key_.name);
      if (given == nullptr && !key_.fallback) return NAN;
      const double value = number_in(given != nullptr ? *given : *key_.fallback);
      return !std::isnan(value) && built(request, value).second ? value : NAN;
    } catch (const Refusal&) {
      return NAN;
    }
  }

  [[nodiscard]] std::shared_ptr<const Process> build(std::size_t request,
                                                     double value) const override {
    return built(request, value).first;
  }

 private:
  /// With whether anything asked for the key.
  [[nodiscard]] std::pair<std::shared_ptr<const Process>, bool> built(std::size_t request,
                                                                      double value) const {
    Grid grid = grids_[mentions_[request].grid];
    Position position = mentions_[request].position;
    if (grid.find(key_.name) == nullptr) {
      grid.axes.push_back({&key_});
      position.push_back(0);
    }
    const auto axis = static_cast<std::size_t>(grid.find(key_.name) - grid.axes.data());
    grid.axes[axis].values = {value};
    position[axis] = 0;
    std::vector<std::size_t> read;
    Model model = catalog_.build(GridSource(catalog_, grid, position, read), {});
    return {std::move(model.process), std::ranges::count(read, axis) > 0};
  }

  const Catalog& catalog_;
  const Sweep& sweep_;
  KeySpec key_;
  std::span<const Grid> grids_;
  std::span<const Mention> mentions_;
};

KeySpec numeric_key(const Catalog& catalog, const Sweep& sweep, std::string_view typed) {
  const std::vector<KeySpec> keys = all_keys(catalog, sweep.protocol);
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const KeySpec& key : keys) names.push_back(key.name);
  const auto name = match_name(without_alias(catalog, std::string(typed)), names);
  if (!name)
    throw InputError(
        fmt::format("{} is not a key. {}", in_quotes(typed), suggest_name(typed, names)));
  const KeySpec& key = *std::ranges::find(keys, *name, &KeySpec::name);
  if (key.roles && (key.roles->students || key.roles->teachers))
    throw InputError(fmt::format(
        "{} cannot be varied, since it changes the flow's variables. Sweep over it instead.",
        key.name));
  if (key.is_numeric()) return key;
  throw InputError(
      fmt::format("{} is not a number, so it cannot be varied. Name a numeric key, which may be "
                  "one of your own "
                  "in a formula.",
                  key.name));
}

}  // namespace
}  // namespace learnsweep::sweep_file

namespace learnsweep {

void with_variation(const Catalog& catalog, const Sweep& sweep, std::string_view key,
                    const std::function<void(const Variation&)>& use) {
  using namespace sweep_file;
  const KeySpec spec = numeric_key(catalog, sweep, key);
  const auto vary = [&](const Node& /*root*/, std::span<const Grid> grids,
                        std::span<const Mention> mentions) {
    const GridVariation variation(catalog, sweep, spec, grids, mentions);
    std::size_t user = 0;
    while (user < mentions.size() && std::isnan(variation.value(user))) ++user;
    if (user == mentions.size()) {
      throw InputError(fmt::format(
          "no point of the sweep has a number for {}. Set it, or name another key.", spec.name));
    }
    use(variation);
  };
  // Data files are named from the sweep's folder.
  const auto name = std::filesystem::path(sweep.protocol.data_folder) / "the sweep";
  std::ignore = parse_for(Goal::theory, catalog, sweep.text, name.string(), {}, vary);
}

}  // namespace learnsweep
