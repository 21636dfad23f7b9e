#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "models/data/data_set.hpp"

// The data files that this process knows. A point names its data by their checksum, so its model
// can be built anywhere, and only a simulation needs the file. Any thread may call these.

namespace learnsweep::shelf {

inline constexpr std::string_view kChecksumKey = "checksum_of_file";

/// Where the value of the key `file` leads from a folder.
std::filesystem::path place_of(const std::string& name, const std::filesystem::path& folder);

/// Reads a file unless it has done so before, and remembers where these data are. Throws an
/// InputError.
DataFacts examine(const std::filesystem::path& path);
/// Of data that have been examined.
std::optional<DataFacts> facts_of(const std::string& checksum);

/// Makes sure that these data are known, and looks for the file `name` from each folder in turn if
/// they are not. Throws an InputError if it is missing or has changed.
void locate(const std::string& checksum, const std::string& name,
            std::span<const std::filesystem::path> folders);

/// Where all known data are, as text for `note_places` on another rank.
std::string places();
void note_places(std::string_view text);

/// Data stay in memory while they are in use, and until others are loaded. Throws an InputError if
/// the file, which the sweep calls `name`, is missing or has changed.
std::shared_ptr<const DataSet> load(const std::string& checksum, const std::string& name);

}  // namespace learnsweep::shelf
