#pragma once

#include <cmath>
#include <filesystem>
#include <vector>

#include "cli/combinations.hpp"
#include "hdf5/objects.hpp"
#include "os/posix_file.hpp"
#include "support/experiment.hpp"

namespace learnsweep::test {

/// A folder with the data file that the catalogue's examples name.
struct ExampleData {
  ExampleData() {
    constexpr std::size_t kExamples = 60;
    constexpr std::size_t kFeatures = 20;
    ScalarStream random({}, Purpose::test_sample);
    std::vector<double> x(kExamples * kFeatures);
    std::vector<double> y(kExamples);
    for (double& number : x) number = random.normal();
    for (std::size_t i = 0; i < kExamples; ++i) y[i] = std::copysign(1.0, x[i * kFeatures]);
    std::filesystem::create_directory(folder);
    const hdf5::File file = hdf5::File::create(folder / "data.h5");
    file.add("x", hdf5::Type::float64, {kExamples, kFeatures}).write(hdf5::Type::float64, x.data());
    file.add("y", hdf5::Type::float64, {kExamples}).write(hdf5::Type::float64, y.data());
  }
  ExampleData(const ExampleData&) = delete;
  ExampleData& operator=(const ExampleData&) = delete;
  ~ExampleData() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("data-" + unique_token());
};

/// The catalogue's combinations, whose examples also have the keys that come from a file.
inline const std::vector<cli::Combination>& combinations() {
  static const ExampleData data;
  static const std::vector<cli::Combination> all = [] {
    std::vector<cli::Combination> listed = cli::list_combinations(catalog());
    for (cli::Combination& combination : listed) {
      const auto task = std::ranges::find(catalog().tasks(), combination.task, &TaskEntry::name);
      if (std::optional<Point>& example = combination.example; example && task->find_keys)
        example = changed(*example, task->find_keys(*example, data.folder));
    }
    return listed;
  }();
  return all;
}

}  // namespace learnsweep::test
