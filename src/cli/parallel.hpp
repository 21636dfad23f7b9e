#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace learnsweep::cli {

/// Calls `work` for each index below `count`, on all allowed cores. Given a plural for the `items`,
/// it shows its progress on standard error.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work,
                    std::string_view items = {});

}  // namespace learnsweep::cli
