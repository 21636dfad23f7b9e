#pragma once

#include <cstddef>

#include "learnsweep/store/layout.hpp"

namespace learnsweep {

/// Makes a point of a results file ready to compute. Throws an InputError if its model is not one
/// of this program's.
Setup stored_setup(const Catalog& catalog, const Layout& layout, std::size_t point);

}  // namespace learnsweep
