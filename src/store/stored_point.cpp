#include "store/stored_point.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace learnsweep {
namespace {

[[noreturn]] void refuse_model(const Point& point, const std::string& key) {
  const Value* value = point.find(key);
  throw InputError(fmt::format(
      "this program has no model {} {}. The file was written by a program with models of its own: "
      "use that one",
      value != nullptr ? "with" : "without", value != nullptr ? key + "=" + to_text(*value) : key));
}

}  // namespace

Setup stored_setup(const Catalog& catalog, const Layout& layout, std::size_t point) {
  const Request& request = layout.requests.at(point);
  try {
    Setup setup(catalog, layout.protocol, request);
    // A model that ignores one of the keys only shares its name with the one that was meant.
    for (const auto& [key, value] : request.point.entries()) {
      const bool is_own = std::ranges::count(layout.protocol.own_keys, key) > 0;
      if (!is_own && setup.model.point.find(key) == nullptr) refuse_model(request.point, key);
    }
    return setup;
  } catch (const Refusal& refusal) {
    refuse_model(request.point, refusal.key);
  }
}

}  // namespace learnsweep
