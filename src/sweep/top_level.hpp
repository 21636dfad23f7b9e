#pragma once

#include <array>
#include <string_view>

namespace learnsweep::sweep_file {

struct TopLevelKey {
  std::string_view name;
  std::string_view fallback;
  std::string_view meaning;
};

inline constexpr auto kTopLevelKeys = std::to_array<TopLevelKey>(
    {{"seed", "1", "the seed of the random numbers: a 64-bit integer"},
     {"replicas", "1", "independent trajectories for each point; a grid may have its own"},
     {"precision", "none",
      "a relative standard error of at most 0.5, until which a point's replicas double; a grid "
      "may have its own"},
     {"max_replicas", "64 times replicas",
      "the number at which that doubling ends; a grid may have its own"},
     {"alpha", "required",
      "the times at which results are recorded, as examples divided by N; a grid may end earlier, "
      "at its alpha_max"},
     {"record", "none", "further observables to store, by their entry in the column record"},
     {"omit", "none", "vectors and matrices to leave out of the results, or eg_sign"},
     {"measure", "none", "observables of your own: a name and a formula for each"},
     {"sweep", "required", "a grid of keys and their values, or a list of grids"}});

}  // namespace learnsweep::sweep_file
