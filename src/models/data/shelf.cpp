#include "models/data/shelf.hpp"

#include <map>
#include <mutex>
#include <sstream>
#include <tuple>
#include <variant>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/os/environment.hpp"

namespace learnsweep::shelf {
namespace {

namespace fs = std::filesystem;

struct Known {
  std::string path;
  std::optional<DataFacts> facts;
  std::weak_ptr<const DataSet> loaded;
};

struct Shelf {
  std::mutex mutex;
  std::map<std::string, Known> by_checksum;
  /// The facts of each version of a file, or its fault.
  std::map<std::tuple<fs::path, fs::file_time_type, std::uintmax_t>,
           std::variant<DataFacts, std::string>>
      examined;
  std::shared_ptr<const DataSet> latest;
};

Shelf& the_shelf() {
  static Shelf shelf;
  return shelf;
}

}  // namespace

fs::path place_of(const std::string& name, const fs::path& folder) {
  if (name.starts_with("~/"))
    return fs::path(process_environment("HOME").value_or("~")) / name.substr(2);
  return fs::absolute(folder / name);
}

DataFacts examine(const fs::path& path) {
  Shelf& shelf = the_shelf();
  const std::scoped_lock lock(shelf.mutex);
  std::error_code ignored;
  const std::tuple version{path, fs::last_write_time(path, ignored), fs::file_size(path, ignored)};
  if (!shelf.examined.contains(version)) {
    try {
      shelf.examined.emplace(version, DataSet::examine(path));
    } catch (const InputError& error) {
      shelf.examined.emplace(version, error.what());
    }
  }
  const auto& outcome = shelf.examined.at(version);
  if (const auto* fault = std::get_if<std::string>(&outcome)) throw InputError(*fault);
  const auto& facts = std::get<DataFacts>(outcome);
  Known& known = shelf.by_checksum[facts.checksum];
  known.path = path.string();
  known.facts = facts;
  return facts;
}

std::optional<DataFacts> facts_of(const std::string& checksum) {
  Shelf& shelf = the_shelf();
  const std::scoped_lock lock(shelf.mutex);
  const auto found = shelf.by_checksum.find(checksum);
  return found != shelf.by_checksum.end() ? found->second.facts : std::nullopt;
}

void locate(const std::string& checksum, const std::string& name,
            std::span<const fs::path> folders) {
  std::string first_fault;
  for (const fs::path& folder : folders) {
    if (facts_of(checksum)) return;
    const fs::path path = place_of(name, folder);
    try {
      if (examine(path).checksum == checksum) return;
      throw InputError(fmt::format("the data file {} has changed since these results were begun",
                                   path.string()));
    } catch (const InputError& error) {
      if (first_fault.empty()) first_fault = error.what();
    }
  }
  throw InputError(first_fault);
}

std::string places() {
  Shelf& shelf = the_shelf();
  const std::scoped_lock lock(shelf.mutex);
  std::string text;
  for (const auto& [checksum, known] : shelf.by_checksum)
    text += checksum + '\0' + known.path + '\0';
  return text;
}

void note_places(std::string_view text) {
  Shelf& shelf = the_shelf();
  const std::scoped_lock lock(shelf.mutex);
  std::istringstream in{std::string(text)};
  for (std::string checksum; std::getline(in, checksum, '\0');)
    std::getline(in, shelf.by_checksum[checksum].path, '\0');
}

std::shared_ptr<const DataSet> load(const std::string& checksum, const std::string& name) {
  Shelf& shelf = the_shelf();
  const std::scoped_lock lock(shelf.mutex);
  const auto found = shelf.by_checksum.find(checksum);
  const std::string path = found != shelf.by_checksum.end() ? found->second.path : name;
  if (found != shelf.by_checksum.end()) {
    if (auto data = found->second.loaded.lock()) return shelf.latest = data;
  }
  shelf.latest.reset();
  const auto data = std::make_shared<const DataSet>(
      path, found != shelf.by_checksum.end() ? found->second.facts : std::nullopt);
  if (data->facts().checksum != checksum)
    throw InputError(fmt::format("the data file {} has changed since the sweep was read", path));
  shelf.by_checksum[checksum] = {path, data->facts(), data};
  return shelf.latest = data;
}

}  // namespace learnsweep::shelf
