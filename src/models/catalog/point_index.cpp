#include "models/catalog/point_index.hpp"

#include <algorithm>

#include "models/catalog/rounding.hpp"

namespace learnsweep {

void PointIndex::survey(const Point& point) {
  for (const auto& [key, value] : point.entries()) {
    if (const auto* number = std::get_if<double>(&value); number != nullptr && *number < 0) {
      keys_[key].lowest = std::min(keys_[key].lowest, *number);
    }
  }
}

std::size_t PointIndex::enter(const Point& point, std::size_t number) {
  return points_.emplace(places_of(point), number).first->second;
}

std::optional<std::size_t> PointIndex::find(const Point& point) {
  const auto found = points_.find(places_of(point));
  return found == points_.end() ? std::nullopt : std::optional(found->second);
}

Point PointIndex::respelt(const Catalog& catalog, std::span<const std::string> record,
                          Point point) {
  if (!met_other_spelling_) return point;
  Point changed;
  std::map<Value, Value> changes;
  for (const auto& [key, value] : entries_of(point)) {
    const std::size_t place = place_of(key, value);
    // Equal values stay equal: a student whose model_noise is the noise has the right model.
    if (changes.emplace(value, values_[place]).first->second != values_[place]) return point;
    changed.set(key, values_[place]);
  }
  if (changed == point) return point;
  try {
    return catalog.resolved(changed, record);
  } catch (const Refusal&) {
    return point;  // it lies on a bound that another key sets
  }
}

Point::Map PointIndex::entries_of(const Point& point) {
  Point::Map entries = point.entries();
  const auto checksum = entries.find("checksum_of_file");
  const auto name = checksum != entries.end() ? entries.find("file") : entries.end();
  if (name != entries.end()) {
    const Value& first =
        names_by_checksum_.try_emplace(checksum->second, name->second).first->second;
    met_other_spelling_ |= first != name->second;
    name->second = first;
  }
  return entries;
}

std::size_t PointIndex::place_of(const std::string& key, const Value& value) {
  Known& known = keys_[key];
  const std::size_t fresh = values_.size();
  std::size_t place = fresh;
  // The earliest that fits wins, so that no answer changes as more values become known.
  if (const auto* number = std::get_if<double>(&value)) {
    const double reach = 2 * rounding_error(*number, known.lowest);
    const auto end = known.numbers.upper_bound(*number + reach);
    for (auto near = known.numbers.lower_bound(*number - reach); near != end; ++near) {
      if (same_number(near->first, *number, known.lowest)) place = std::min(place, near->second);
    }
    if (place == fresh) known.numbers.emplace(*number, place);
  } else {
    const auto& text = std::get<std::string>(value);
    if (const auto found = known.texts.find(text); found != known.texts.end()) return found->second;
    Matrices matrices = matrices_in(text);
    for (const auto& [other, earlier] : known.matrices) {
      if (same_matrices(other, matrices)) place = std::min(place, earlier);
    }
    if (place == fresh) known.matrices.emplace_back(std::move(matrices), place);
    known.texts.emplace(text, place);
  }
  if (place == fresh) values_.push_back(value);
  met_other_spelling_ |= values_[place] != value;
  return place;
}

std::vector<std::uint32_t> PointIndex::places_of(const Point& point) {
  const Point::Map entries = entries_of(point);
  std::vector<std::uint32_t> places;
  places.reserve(entries.size());
  for (const auto& [key, value] : entries)
    places.push_back(static_cast<std::uint32_t>(place_of(key, value)));
  return places;
}

}  // namespace learnsweep
