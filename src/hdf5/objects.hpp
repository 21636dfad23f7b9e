#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// The few HDF5 calls that results and data files need. The library's own C++ binding is missing
// from parallel builds.

namespace learnsweep::hdf5 {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file may well be whole, but needs a filter or a format that this HDF5 lacks.
class Unsupported : public Error {
 public:
  using Error::Error;
};

enum class Type : std::uint8_t { int8, uint8, int64, uint64, float32, float64, character, text };

using Extents = std::vector<std::size_t>;

/// A part of a virtual dataset: the same corner of some of its rows, whose values follow one
/// another in a flat source.
struct Mapping {
  struct Rows {
    std::size_t first = 0;
    std::size_t length = 0;
    std::size_t repeats = 1;
    std::size_t stride = 1;
  };

  std::vector<Rows> rows;  ///< ascending
  Extents shape;           ///< along the axes after the first
  std::uint64_t start = 0;
};

/// An identifier of the library, released on destruction.
class Handle {
 public:
  /// Throws if `id` stands for a failure.
  explicit Handle(std::int64_t id);
  Handle(Handle&& other) noexcept;
  Handle& operator=(Handle&&) = delete;
  ~Handle();

  [[nodiscard]] std::int64_t id() const { return id_; }
  /// Releases it now, and throws if that fails.
  void close();

 private:
  std::int64_t id_;
};

/// A file or a dataset: what has attributes.
class Object : public Handle {
 public:
  using Handle::Handle;

  [[nodiscard]] bool has_attribute(const char* name) const;
  /// Empty if it is missing. Text counts only if it spells a number.
  [[nodiscard]] std::vector<double> numbers_attribute(const char* name) const;
  [[nodiscard]] std::string text_attribute(const char* name) const;
  [[nodiscard]] std::uint64_t count_attribute(const char* name) const;
  void set_attribute(const char* name, const std::string& text) const;
  void set_attribute(const char* name, std::uint64_t count, Type type) const;
};

class Dataset : public Object {
 public:
  using Object::Object;

  [[nodiscard]] Extents shape() const;
  /// Empty for any other type.
  [[nodiscard]] std::optional<Type> type() const;
  /// Where its values begin; empty unless they lie in one piece in this file.
  [[nodiscard]] std::optional<std::uint64_t> offset() const;
  /// Empty unless `add_virtual` made it from that source. Repeats come as rows of their own.
  [[nodiscard]] std::optional<std::vector<Mapping>> mappings(const std::string& source) const;

  /// What its writer has chosen to stand for unwritten values, if anything.
  [[nodiscard]] std::optional<double> fill_value() const;
  [[nodiscard]] std::size_t element_bytes() const;

  /// Reads a box of `count` elements from `start`. `into` must have room for them as `type`.
  void read(Type type, const Extents& start, const Extents& count, void* into) const;
  [[nodiscard]] std::vector<std::string> read_texts() const;
  /// Writes the whole dataset.
  void write(Type type, const void* values) const;

  /// Makes it a netCDF dimension, with or without values of its own.
  void make_dimension(const std::string& name, bool has_values) const;
  void attach(const Dataset& dimension, std::size_t axis) const;
};

/// Whether the library takes it for HDF5, as it also does behind a user block.
bool is_hdf5(const std::filesystem::path& path);

class File : public Object {
 public:
  using Object::Object;

  /// Neither takes a lock.
  static File create(const std::filesystem::path& path);
  static File open_to_read(const std::filesystem::path& path);

  /// The operating system's, which stays the library's own.
  [[nodiscard]] int descriptor() const;

  [[nodiscard]] bool contains(const std::string& name) const;
  [[nodiscard]] Dataset open(const std::string& name) const;
  /// For another program's numbers that will be read once, row by row. No chunk is unpacked twice.
  /// Throws if their type is damaged, or if some of them were never written.
  [[nodiscard]] Dataset open_to_scan(const std::string& name) const;
  /// A contiguous dataset. Unless `allocated` is false it has its place at once, unfilled.
  [[nodiscard]] Dataset add(const std::string& name, Type type, const Extents& shape,
                            bool allocated = true) const;
  /// A dataset that shows parts of `source`, which is in this file, and `fill` elsewhere.
  [[nodiscard]] Dataset add_virtual(const std::string& name, Type type, const Extents& shape,
                                    double fill, const std::string& source,
                                    const std::vector<Mapping>& mappings) const;
  void add_group(const std::string& name) const;
};

}  // namespace learnsweep::hdf5
