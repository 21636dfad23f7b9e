#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include "learnsweep/engines/simulate.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/carry_over.hpp"
#include "store/descriptions.hpp"
#include "store/header.hpp"
#include "store/packing.hpp"
#include "store/precision.hpp"

namespace learnsweep {
namespace {

using hdf5::Dataset;
using hdf5::Type;
using Names = std::vector<std::string>;

std::string joined(const Names& names) {
  return fmt::format("{}", fmt::join(names, " "));
}

template <class Spec>
std::string names_of(const std::vector<Spec>& specs) {
  Names names;
  for (const Spec& spec : specs) names.push_back(spec.name);
  return joined(names);
}

/// Lays out one file, by netCDF-4's conventions.
class HeaderWriter {
 public:
  HeaderWriter(const hdf5::File& file, Header& header)
      : file_(file), header_(header), layout_(header.layout) {}

  void write() {
    add_attributes();
    add_dimensions();
    for (const KeySpec& key : header_.keys) add_key(key);
    add_requests();
    add_facts();
    if (has_precision(layout_.requests)) add_precision();
    add_bookkeeping();
    add_annotations();
    for (std::size_t i = 0; i < layout_.arrays.size(); ++i) {
      layout_.arrays[i].offset = add_quantity(header_.quantities[i], layout_.arrays[i].packing);
    }
    add_states();
    for (const auto& [where, words] : header_.roles) {
      file_.open(where.first).set_attribute(where.second.c_str(), words);
    }
  }

 private:
  void add_attributes() const {
    file_.set_attribute("format", kFormatName);
    file_.set_attribute("format_version", kFormatVersion, Type::int64);
    file_.set_attribute("sweep", header_.sweep_text);
    file_.set_attribute("seed", layout_.protocol.seed, Type::uint64);
    file_.set_attribute("record", joined(layout_.protocol.record));
    file_.set_attribute("omit", joined(layout_.protocol.omit));
    Names measured;
    for (const auto& [name, text] : layout_.protocol.measure) measured.push_back(name);
    file_.set_attribute("measure", fmt::format("{}", fmt::join(measured, " ")));
    file_.set_attribute("own_keys", fmt::format("{}", fmt::join(layout_.protocol.own_keys, " ")));
    file_.set_attribute("derived_keys",
                        fmt::format("{}", fmt::join(layout_.protocol.derived_keys, " ")));
    if (!layout_.protocol.data_folder.empty())
      file_.set_attribute("data_folder", layout_.protocol.data_folder);
    file_.set_attribute("keys", names_of(header_.keys));
    file_.set_attribute("quantities", names_of(header_.quantities));
  }

  void claim(const std::string& name) const {
    if (!file_.contains(name)) return;
    throw InputError(fmt::format(
        "the results file would have two datasets called {}. Rename the key or quantity", name));
  }

  [[nodiscard]] Dataset add(const std::string& name, Type type, const Shape& shape,
                            bool allocated = true) const {
    claim(name);
    return file_.add(name, type, shape, allocated);
  }

  void add_dimension(const std::string& name, Type type, std::size_t length, const void* values,
                     const std::string& meaning) {
    Dataset dimension = add(name, type, {length});
    dimension.write(type, values);
    dimension.make_dimension(name, true);
    dimension.set_attribute("long_name", meaning);
    dimensions_.emplace(name, std::move(dimension));
  }

  void add_bare_dimension(const std::string& name, std::size_t length) {
    Dataset dimension = add(name, Type::int8, {length}, false);
    dimension.make_dimension(name, false);
    dimensions_.emplace(name, std::move(dimension));
  }

  void add_dimensions() {
    const std::size_t points = layout_.requests.size();
    const std::vector<double>& alpha = layout_.protocol.alpha;
    std::vector<std::int64_t> numbers(std::max<std::size_t>(points, layout_.replicas));
    std::iota(numbers.begin(), numbers.end(), 0);
    add_dimension("point", Type::int64, points, numbers.data(), "number of the point");
    add_dimension("replica", Type::int64, layout_.replicas, numbers.data(),
                  "number of the replica");
    add_dimension("alpha", Type::float64, alpha.size(), alpha.data(), "examples per weight");
    for (const auto& [axis, length] : header_.axes)
      add_bare_dimension(header_.dimension_of(axis), length);
    add_bare_dimension("message_character", kMessageLength);
    add_bare_dimension("note_character", kNoteLength);
    add_bare_dimension("run", kRunRows);
    add_bare_dimension("run_character", kRunLength);
  }

  [[nodiscard]] Shape shape_of(const Names& dimensions) const {
    Shape shape;
    for (const std::string& dimension : dimensions) {
      shape.push_back(dimensions_.at(dimension).shape()[0]);
    }
    return shape;
  }

  void label(const Dataset& variable, const Names& dimensions, const std::string& meaning) const {
    for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
      variable.attach(dimensions_.at(dimensions[axis]), axis);
    }
    variable.set_attribute("long_name", meaning);
  }

  Dataset add_variable(const std::string& name, Type type, const Names& dimensions,
                       const std::string& meaning) {
    Dataset variable = add(name, type, shape_of(dimensions));
    label(variable, dimensions, meaning);
    if (type == Type::character) variable.set_attribute("_Encoding", "utf-8");
    return variable;
  }

  /// Returns the offset of its stored elements.
  std::uint64_t place_packed(const std::string& name, Type type, const Names& dimensions,
                             const std::string& meaning, const Layout::Packing& packing,
                             double padding) {
    if (!packing.is_virtual) return place(name, type, dimensions, meaning.c_str());
    claim(name);
    if (!std::exchange(has_packed_group_, true)) {
      claim(kPackedGroup);
      file_.add_group(kPackedGroup);
    }
    const Dataset flat =
        file_.add(packed_name(name), type,
                  {std::max<std::size_t>(static_cast<std::size_t>(packing.elements), 1)});
    // Then netCDF does not show the values a second time.
    flat.make_dimension(name, false);
    Dataset variable =
        file_.add_virtual(name, type, shape_of(dimensions), padding, packed_name(name),
                          mappings_of(packing, layout_.requests.size()));
    label(variable, dimensions, meaning);
    virtual_datasets_.push_back(std::move(variable));
    return flat.offset().value();
  }

  void add_key(const KeySpec& key) {
    std::vector<const Value*> values;
    for (const Request& request : layout_.requests) values.push_back(request.point.find(key.name));
    if (holds_text(key, layout_)) {
      std::deque<std::string> numbers;
      std::vector<const char*> texts;
      for (const Value* value : values) {
        const auto* text = std::get_if<std::string>(value);
        if (value != nullptr && text == nullptr) text = &numbers.emplace_back(to_text(*value));
        texts.push_back(text == nullptr ? "" : text->c_str());
      }
      add_variable(key.name, Type::text, {"point"}, key.meaning)
          .write(Type::text, static_cast<const void*>(texts.data()));
      return;
    }
    std::vector<double> numbers;
    numbers.reserve(values.size());
    for (const Value* value : values)
      numbers.push_back(value == nullptr ? kUnset : std::get<double>(*value));
    const bool whole = key.kind == KeySpec::Kind::count && std::ranges::count(values, nullptr) == 0;
    add_variable(key.name, whole ? Type::int64 : Type::float64, {"point"}, key.meaning)
        .write(Type::float64, numbers.data());
  }

  void add_requests() {
    std::vector<std::uint64_t> replicas;
    std::vector<double> alpha_max;
    for (const Request& request : layout_.requests) {
      replicas.push_back(request.replicas);
      alpha_max.push_back(request.alpha_max);
    }
    add_variable("replicas", Type::int64, {"point"}, "trajectories requested")
        .write(Type::uint64, replicas.data());
    add_variable("alpha_max", Type::float64, {"point"}, "time at which the point stops")
        .write(Type::float64, alpha_max.data());
  }

  void add_facts() {
    std::vector<const char*> texts(layout_.requests.size(), "");
    std::ranges::transform(header_.facts, texts.begin(),
                           [](const std::string& text) { return text.c_str(); });
    add_variable(kFactsName, Type::text, {"point"}, "what the point's formulas imply, as JSON")
        .write(Type::text, static_cast<const void*>(texts.data()));
  }

  void add_precision() {
    std::vector<double> precision;
    std::vector<std::uint64_t> most;
    for (const Request& request : layout_.requests) {
      precision.push_back(request.precision > 0 ? request.precision : kUnset);
      most.push_back(request.precision > 0 ? request.max_replicas : request.replicas);
    }
    file_.set_attribute("doubles_replicas", 1, Type::int64);
    add_variable(header_.free_name("precision"), Type::float64, {"point"},
                 "relative standard error requested")
        .write(Type::float64, precision.data());
    add_variable(header_.free_name("max_replicas"), Type::int64, {"point"},
                 "trajectories at which the doubling ends")
        .write(Type::uint64, most.data());
  }

  std::uint64_t place(const std::string& name, Type type, const Names& dimensions,
                      const char* meaning) {
    return add_variable(name, type, dimensions, meaning).offset().value();
  }

  void add_bookkeeping() {
    header_.offsets = {
        .step = place("step", Type::int64, {"point", "alpha"}, "examples seen"),
        .status = place_packed("status", Type::int8, {"point", "replica"},
                               "0 pending, 1 done, 2 diverged, 3 failed, 4 not requested",
                               header_.statuses, static_cast<double>(Status::not_requested)),
        .theory_status = place("theory_status", Type::int8, {"point"}, "0 pending, 1 done"),
        .interruptions = place("interruptions", Type::int8, {"point"},
                               "runs that did not come back from the unfinished point"),
        .message = place("message", Type::character, {"point", "message_character"},
                         "why trajectories failed or diverged"),
        .runs = place("runs", Type::character, {"run", "run_character"},
                      "the runs that wrote to this file"),
        .revision =
            place(header_.free_name("revision"), Type::int64, {"point"},
                  "algorithm revision of the results; a multiple of 100 if mixed or unknown")};
    file_.open("status").set_attribute("coordinates", names_of(header_.keys));
  }

  void add_annotations() {
    add_variable(header_.free_name("point_checksum"), Type::uint64, {"point"},
                 "checksum of the seed, the times and the point's keys and request")
        .write(Type::uint64, description_checksums(layout_).data());
    layout_.annotations = {
        .checksum = place_packed(header_.free_name("checksum"), Type::uint64, {"point", "replica"},
                                 "checksum of a finished trajectory", layout_.checksums, 0),
        .theory_checksum = place(header_.free_name("theory_checksum"), Type::uint64, {"point"},
                                 "checksum of the theory"),
        .theory_note =
            place(header_.free_name("theory_note"), Type::character, {"point", "note_character"},
                  "why the theory is missing, ends early or is less accurate")};
  }

  std::uint64_t add_quantity(const QuantitySpec& quantity, const Layout::Packing& packing) {
    Names dimensions{"point"};
    if (quantity.scope != QuantitySpec::Scope::theory) dimensions.emplace_back("replica");
    if (quantity.scope != QuantitySpec::Scope::trajectory) dimensions.emplace_back("alpha");
    for (const std::string& axis : quantity.axes) dimensions.push_back(header_.dimension_of(axis));
    const std::uint64_t offset =
        place_packed(quantity.name, Type::float64, dimensions, quantity.meaning, packing, kUnset);
    const Dataset variable = file_.open(quantity.name);
    variable.set_attribute("coordinates", names_of(header_.keys));
    variable.set_attribute("scope", quantity.scope == QuantitySpec::Scope::history  ? "history"
                                    : quantity.scope == QuantitySpec::Scope::theory ? "theory"
                                                                                    : "trajectory");
    if (const auto found = layout_.protocol.measure.find(quantity.name);
        found != layout_.protocol.measure.end())
      variable.set_attribute("formula", found->second);
    if (!quantity.axes.empty()) variable.set_attribute("axes", joined(quantity.axes));
    return offset;
  }

  void add_states() {
    std::vector<std::uint64_t> capacities;
    for (const Layout::StateSlots& slots : layout_.states) capacities.push_back(slots.capacity);
    add_variable("state_size", Type::int64, {"point"}, "room for each final state, in doubles")
        .write(Type::uint64, capacities.data());
    // To netCDF, a dimension of length 0 is an unlimited one.
    add_bare_dimension("state_word", std::max<std::size_t>(place_states(layout_, 0) / kWord, 1));
    const Dataset states = add_variable("state", Type::uint64, {"state_word"},
                                        "final states, from which later times go on");
    place_states(layout_, states.offset().value());
  }

  const hdf5::File& file_;
  Header& header_;
  Layout& layout_;
  std::map<std::string, Dataset> dimensions_;
  std::vector<Dataset> virtual_datasets_;  ///< kept open, since opening one takes long
  bool has_packed_group_ = false;
};

}  // namespace

bool Header::has_key_or_quantity(const std::string& name) const {
  return std::ranges::count(keys, name, &KeySpec::name) > 0 || find_array(layout, name) != nullptr;
}

std::string Header::dimension_of(const std::string& axis) const {
  return has_key_or_quantity(axis) ? axis + "_index" : axis;
}

std::string Header::free_name(const std::string& name) const {
  return has_key_or_quantity(name) ? "learnsweep_" + name : name;
}

std::uint64_t status_offset(const Header& header, std::size_t point) {
  return header.offsets.status + room_of_point(header.statuses, point).start;
}

std::uint64_t place_states(Layout& layout, std::uint64_t offset) {
  std::uint64_t bytes = 0;
  for (std::size_t point = 0; point < layout.states.size(); ++point) {
    layout.states[point].offset = offset + bytes;
    bytes += slot_bytes(layout.states[point]) * layout.requests[point].replicas;
  }
  return bytes;
}

bool holds_text(const KeySpec& key, const Layout& layout) {
  return !key.is_numeric() || std::ranges::any_of(layout.requests, [&](const Request& request) {
    return std::get_if<std::string>(request.point.find(key.name)) != nullptr;
  });
}

void write_header(const std::filesystem::path& path, Header& header, const Header* old) {
  hdf5::File file = hdf5::File::create(path);
  HeaderWriter(file, header).write();
  if (old != nullptr) carry_over(*old, file);
  file.close();
  header.layout.file_size = std::filesystem::file_size(path);
}

}  // namespace learnsweep
