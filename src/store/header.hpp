#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "hdf5/objects.hpp"
#include "learnsweep/store/layout.hpp"

namespace learnsweep {

inline constexpr std::uint64_t kFormatVersion = 3;
inline constexpr const char* kFormatName = "learnsweep results";
inline constexpr const char* kFactsName = "learnsweep_facts";
inline constexpr std::size_t kMessageLength = 512;
inline constexpr std::size_t kNoteLength = 256;
inline constexpr std::size_t kRunLength = 384;
inline constexpr std::size_t kRunRows = 100;

/// The quantities that a point has, with their extents.
using Needs = std::map<std::string, std::vector<std::size_t>>;

/// All of a results file that never changes in place.
struct Header {
  /// Where the datasets that hold no quantity begin.
  struct Offsets {
    std::uint64_t step = 0;
    std::uint64_t status = 0;
    std::uint64_t theory_status = 0;
    std::uint64_t interruptions = 0;
    std::uint64_t message = 0;
    std::uint64_t runs = 0;
    std::uint64_t revision = 0;  ///< 0 in format version 1
  };

  Layout layout;
  std::string sweep_text;
  std::vector<KeySpec> keys;                ///< with name, meaning and kind
  std::vector<QuantitySpec> quantities;     ///< one for each of `layout.arrays`
  std::map<std::string, std::size_t> axes;  ///< the lengths of their further dimensions
  /// Of a planned file: what the models declare for the analysis, by dataset and attribute.
  std::map<std::pair<std::string, std::string>, std::string> roles;
  /// By point, as facts.hpp states them. Files before format version 3 have none.
  std::vector<std::string> facts;
  /// Of a planned file, by point. Null for an old point that the sweep does not name.
  std::vector<std::shared_ptr<const Needs>> needs;
  Offsets offsets;
  Layout::Packing statuses;
  /// False once another tool has chunked or compressed the file: offsets then mean nothing.
  bool contiguous = true;
  /// Of a file that was read: the root's datasets and attributes that are the program's own.
  std::set<std::string> own_datasets;
  std::set<std::string> own_attributes;

  /// An axis may be called after a key, such as N, but its dataset may not.
  [[nodiscard]] std::string dimension_of(const std::string& axis) const;
  /// For the datasets that came with format version 2, which give way to a user's keys and
  /// quantities of the same names.
  [[nodiscard]] std::string free_name(const std::string& name) const;
  [[nodiscard]] bool has_key_or_quantity(const std::string& name) const;
};

/// Whether a key's dataset is text. That of a number is, once any point has a matrix in its place.
bool holds_text(const KeySpec& key, const Layout& layout);

/// Writes the metadata and the key values to a new file, and sets the header's offsets. The other
/// datasets have their places, and read as zeros. What users added to `old` (which may be null)
/// comes along; an InputError names anything that cannot.
void write_header(const std::filesystem::path& path, Header& header, const Header* old);

/// These throw an InputError that says what is wrong with the file.
hdf5::File open_results(const std::filesystem::path& path);
Header read_header(const hdf5::File& file, const std::filesystem::path& path);
[[noreturn]] void refuse_as_damaged(const std::filesystem::path& path, std::string_view cause);

/// Where the statuses of a point begin.
std::uint64_t status_offset(const Header& header, std::size_t point);

/// Places the points' state slots one after another from `offset`. Returns their bytes.
std::uint64_t place_states(Layout& layout, std::uint64_t offset);

}  // namespace learnsweep
