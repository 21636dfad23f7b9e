#pragma once

#include <string>
#include <vector>

namespace learnsweep::cli {

using Row = std::vector<std::string>;

/// Indented lines with the cells in columns.
std::string aligned(const std::vector<Row>& rows);

}  // namespace learnsweep::cli
