#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <system_error>

#include <fmt/format.h>

#include "learnsweep/store/results_reader.hpp"
#include "os/posix_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/header.hpp"
#include "store/packing.hpp"
#include "text/number_text.hpp"
#include "text/split.hpp"

namespace learnsweep {
namespace {

using hdf5::Dataset;
using hdf5::Type;

constexpr std::string_view kHdf5Signature = "\211HDF\r\n\032\n";

bool has_signature(const PosixFile& file) {
  return file.size() >= kHdf5Signature.size() &&
         file.read(0, kHdf5Signature.size()) == kHdf5Signature;
}

[[noreturn]] void refuse_as_foreign(const std::filesystem::path& path, std::string_view cause) {
  throw InputError(fmt::format("{} is not a learnsweep results file: {}", path.string(), cause));
}

void expect(bool holds, const std::string& name) {
  if (!holds) throw hdf5::Error(fmt::format("the dataset {} is not as it was written", name));
}

/// Reads a header, and checks every shape on which an offset rests.
class HeaderReader {
 public:
  HeaderReader(const hdf5::File& file, Header& header)
      : file_(file),
        header_(header),
        layout_(header.layout),
        points_(length("point")),
        times_(length("alpha")) {}

  void read() {
    header_.sweep_text = file_.text_attribute("sweep");
    layout_.protocol = {.seed = file_.count_attribute("seed"),
                        .alpha = column<double>("alpha", Type::float64, times_),
                        .record = split(file_.text_attribute("record"), " ")};
    layout_.replicas = length("replica");
    read_requests();
    read_bookkeeping();
    for (const std::string& name : split(file_.text_attribute("keys"), " ")) read_key(name);
    for (const std::string& name : split(file_.text_attribute("quantities"), " ")) {
      read_quantity(name);
    }
    read_states();
    header_.own_attributes = {"format", "format_version", "sweep",     "seed",
                              "record", "keys",           "quantities"};
    header_.own_datasets.insert({"message_character", "run", "run_character", "state_word"});
    for (const auto& [axis, length] : header_.axes) {
      header_.own_datasets.insert(header_.dimension_of(axis));
    }
    if (version_ >= 2) read_version_2();
    if (version_ >= 3) header_.own_datasets.insert(kPackedGroup);
    if (version_ >= 3 && file_.contains(kFactsName)) {
      expect(length(kFactsName) == points_, kFactsName);
      header_.facts = open(kFactsName).read_texts();
    }
  }

 private:
  [[nodiscard]] Dataset open(const std::string& name) const {
    if (!file_.contains(name)) throw hdf5::Error(fmt::format("the dataset {} is missing", name));
    header_.own_datasets.insert(name);
    return file_.open(name);
  }

  [[nodiscard]] std::vector<std::string> names_if_any(const char* attribute) const {
    return split(file_.has_attribute(attribute) ? file_.text_attribute(attribute) : "", " ");
  }

  void read_version_2() {
    layout_.protocol.omit = split(file_.text_attribute("omit"), " ");
    locate(header_.free_name("point_checksum"), Type::uint64, {points_});
    header_.offsets.revision = locate(header_.free_name("revision"), Type::int64, {points_});
    layout_.annotations = {
        .checksum =
            locate_by_replica(header_.free_name("checksum"), Type::uint64, layout_.checksums),
        .theory_checksum = locate(header_.free_name("theory_checksum"), Type::uint64, {points_}),
        .theory_note =
            locate(header_.free_name("theory_note"), Type::character, {points_, kNoteLength})};
    for (const std::string& name : names_if_any("measure"))
      layout_.protocol.measure[name] = open(name).text_attribute("formula");
    layout_.protocol.own_keys = names_if_any("own_keys");
    layout_.protocol.derived_keys = names_if_any("derived_keys");
    if (file_.has_attribute("data_folder"))
      layout_.protocol.data_folder = file_.text_attribute("data_folder");
    header_.own_attributes.insert({"omit", "measure", "own_keys", "derived_keys", "data_folder"});
    header_.own_datasets.insert("note_character");
    // Without the attribute, a dataset called precision is the user's.
    if (file_.has_attribute("doubles_replicas")) read_precision();
  }

  void read_precision() {
    header_.own_attributes.insert("doubles_replicas");
    const auto precision = column<double>(header_.free_name("precision"), Type::float64, points_);
    const auto most =
        column<std::uint64_t>(header_.free_name("max_replicas"), Type::uint64, points_);
    for (std::size_t point = 0; point < points_; ++point) {
      if (!(precision[point] > 0)) continue;
      layout_.requests[point].precision = precision[point];
      layout_.requests[point].max_replicas = most[point];
    }
  }

  [[nodiscard]] std::size_t length(const std::string& name) const {
    const Shape shape = open(name).shape();
    expect(shape.size() == 1 && shape[0] > 0, name);
    return shape[0];
  }

  template <class Number>
  [[nodiscard]] std::vector<Number> column(const std::string& name, Type type,
                                           std::size_t size) const {
    expect(length(name) == size, name);
    std::vector<Number> values(size);
    open(name).read(type, {0}, {size}, values.data());
    return values;
  }

  std::uint64_t locate(const std::string& name, Type type, const Shape& shape) {
    const Dataset dataset = open(name);
    expect(dataset.shape() == shape && dataset.type() == type, name);
    const auto offset = dataset.offset();
    header_.contiguous = header_.contiguous && offset.has_value();
    return offset.value_or(0);
  }

  /// Also finds its packing. A copy by h5repack may have made a virtual dataset a plain one.
  std::uint64_t locate_packed(const std::string& name, Type type, const Shape& shape,
                              Layout::Packing& packing) {
    const Dataset dataset = open(name);
    const Shape padded(shape.begin() + 1, shape.end());
    const auto mappings = dataset.mappings(packed_name(name));
    if (!mappings) {
      packing = plain_packing(points_, padded);
      return locate(name, type, shape);
    }
    expect(dataset.shape() == shape && dataset.type() == type && file_.contains(kPackedGroup),
           name);
    const std::size_t elements = length(packed_name(name));
    packing = packing_from(*mappings, points_, padded, elements);
    const std::uint64_t offset = locate(packed_name(name), type, {elements});
    header_.own_datasets.erase(packed_name(name));
    return offset;
  }

  std::uint64_t locate_by_replica(const std::string& name, Type type, Layout::Packing& packing) {
    const std::uint64_t offset = locate_packed(name, type, {points_, layout_.replicas}, packing);
    for (std::size_t point = 0; packing.is_virtual && point < points_; ++point)
      expect(room_of_point(packing, point).shape[0] >= layout_.requests[point].replicas, name);
    return offset;
  }

  void read_bookkeeping() {
    header_.offsets = {.step = locate("step", Type::int64, {points_, times_}),
                       .status = locate_by_replica("status", Type::int8, header_.statuses),
                       .theory_status = locate("theory_status", Type::int8, {points_}),
                       .interruptions = locate("interruptions", Type::int8, {points_}),
                       .message = locate("message", Type::character, {points_, kMessageLength}),
                       .runs = locate("runs", Type::character, {kRunRows, kRunLength})};
  }

  void read_requests() {
    const auto replicas = column<std::uint64_t>("replicas", Type::uint64, points_);
    const auto alpha_max = column<double>("alpha_max", Type::float64, points_);
    layout_.requests.reserve(points_);
    for (std::size_t point = 0; point < points_; ++point) {
      expect(replicas[point] > 0 && replicas[point] <= layout_.replicas, "replicas");
      layout_.requests.push_back({.replicas = replicas[point], .alpha_max = alpha_max[point]});
    }
  }

  void read_key(const std::string& name) {
    expect(length(name) == points_, name);
    const Dataset dataset = open(name);
    KeySpec key{.name = name, .meaning = dataset.text_attribute("long_name")};
    if (dataset.type() == Type::text) {
      key.kind = KeySpec::Kind::choice;
      std::vector<std::string> texts = dataset.read_texts();
      // Beside a matrix, the numbers of the same key are text too.
      const bool has_matrix =
          std::ranges::any_of(texts, [](const std::string& text) { return is_matrix(text); });
      for (std::size_t point = 0; point < points_; ++point) {
        if (texts[point].empty()) continue;
        const auto number = has_matrix ? whole_text_as<double>(texts[point]) : std::nullopt;
        layout_.requests[point].point.set(name,
                                          number ? Value(*number) : Value(std::move(texts[point])));
      }
    } else {
      key.kind = dataset.type() == Type::int64 ? KeySpec::Kind::count : KeySpec::Kind::real;
      const auto numbers = column<double>(name, Type::float64, points_);
      for (std::size_t point = 0; point < points_; ++point) {
        if (!std::isnan(numbers[point])) layout_.requests[point].point.set(name, numbers[point]);
      }
    }
    header_.keys.push_back(std::move(key));
  }

  void read_quantity(const std::string& name) {
    using Scope = QuantitySpec::Scope;
    const Dataset dataset = open(name);
    const std::string scope = dataset.text_attribute("scope");
    QuantitySpec quantity{.name = name, .meaning = dataset.text_attribute("long_name")};
    if (scope != "history") quantity.scope = scope == "theory" ? Scope::theory : Scope::trajectory;
    if (dataset.has_attribute("axes")) quantity.axes = split(dataset.text_attribute("axes"), " ");

    Shape shape{points_};
    if (quantity.scope != Scope::theory) shape.push_back(layout_.replicas);
    if (quantity.scope != Scope::trajectory) shape.push_back(times_);
    const Shape stored = dataset.shape();
    expect(stored.size() == shape.size() + quantity.axes.size(), name);
    Shape extents;
    for (const std::string& axis : quantity.axes) {
      extents.push_back(header_.axes.emplace(axis, stored[shape.size()]).first->second);
      shape.push_back(extents.back());
    }
    Layout::Array array{name, quantity.scope, extents};
    array.offset = locate_packed(name, Type::float64, shape, array.packing);
    const bool by_replica = array.packing.is_virtual && array.scope != Scope::theory;
    for (std::size_t point = 0; by_replica && point < points_; ++point) {
      const std::size_t replicas = room_of_point(array.packing, point).shape[0];
      expect(replicas == 0 || replicas >= layout_.requests[point].replicas, name);
    }
    layout_.arrays.push_back(std::move(array));
    header_.quantities.push_back(std::move(quantity));
  }

  void read_states() {
    const std::size_t words = length("state");
    for (const auto capacity : column<std::uint64_t>("state_size", Type::uint64, points_)) {
      expect(capacity <= words, "state_size");
      layout_.states.push_back({.capacity = capacity});
    }
    expect(place_states(layout_, locate("state", Type::uint64, {words})) <= words * kWord, "state");
  }

  const hdf5::File& file_;
  Header& header_;
  Layout& layout_;
  std::size_t points_;
  std::size_t times_;
  std::uint64_t version_ = file_.count_attribute("format_version");
};

/// netCDF marks each file that it creates. That must not count against one that still reads well.
void refuse_if_saved_again(const hdf5::File& file, const std::filesystem::path& path) {
  if (!file.has_attribute("_NCProperties") || !file.has_attribute("quantities")) return;
  throw InputError(fmt::format(
      "{} was saved again by xarray or another netCDF program, which changed its layout. xarray "
      "can read it, but this command needs the file as learnsweep wrote it",
      path.string()));
}

void check_format(const hdf5::File& file, const std::filesystem::path& path) {
  bool ours = false;
  try {
    ours = file.text_attribute("format") == kFormatName;
  } catch (const hdf5::Error&) {
    ours = false;  // no such attribute, or one of another type
  }
  if (!ours) {
    refuse_if_saved_again(file, path);
    refuse_as_foreign(path, "it is a data file, or an HDF5 file that another program wrote");
  }
  const std::uint64_t version = file.count_attribute("format_version");
  if (version == 0 || version > kFormatVersion) {
    throw InputError(fmt::format(
        "{} has format version {}, and this program reads up to {}. Use a newer learnsweep",
        path.string(), version, kFormatVersion));
  }
}

}  // namespace

bool looks_like_hdf5(const std::filesystem::path& path) {
  try {
    return std::filesystem::is_regular_file(path) && has_signature(PosixFile(path, O_RDONLY));
  } catch (const std::system_error&) {
    return false;
  }
}

void refuse_as_damaged(const std::filesystem::path& path, std::string_view cause) {
  throw InputError(fmt::format("{} is truncated or damaged ({}). If it is a copy, copy it again",
                               path.string(), cause));
}

hdf5::File open_results(const std::filesystem::path& path) {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const PosixFile file(path, O_RDONLY | O_NONBLOCK);
    if (!std::filesystem::is_regular_file(path)) refuse_as_foreign(path, "it is no regular file");
    if (file.size() == 0) refuse_as_foreign(path, "it is empty");
    if (!has_signature(file)) {
      if (hdf5::is_hdf5(path))
        throw InputError(path.string() + " begins with a user block. Remove that with h5unjam");
      const bool classic = file.size() > 3 && file.read(0, 3) == "CDF";
      refuse_as_foreign(path, classic ? "it is netCDF-3, as xarray may save it" : "it is not HDF5");
    }
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  try {
    return hdf5::File::open_to_read(path);
  } catch (const hdf5::Unsupported& error) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  } catch (const hdf5::Error& error) {
    refuse_as_damaged(path, error.what());
  }
}

Header read_header(const hdf5::File& file, const std::filesystem::path& path) {
  Header header;
  header.layout.path = std::filesystem::canonical(path);
  header.layout.file_size = std::filesystem::file_size(path);
  try {
    check_format(file, path);
    HeaderReader(file, header).read();
  } catch (const hdf5::Unsupported& error) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  } catch (const hdf5::Error& error) {
    refuse_if_saved_again(file, path);
    // HDF5 has opened it, so it has its full length.
    throw InputError(fmt::format("{} is damaged, or another program has changed it ({})",
                                 path.string(), error.what()));
  }
  return header;
}

}  // namespace learnsweep
