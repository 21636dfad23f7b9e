#pragma once

#include "hdf5/objects.hpp"
#include "store/header.hpp"

namespace learnsweep {

/// Copies all that users have added to the file of `old`: datasets, groups, links, attributes and
/// dimension scales. Throws an InputError that names the first thing that cannot be copied.
void carry_over(const Header& old, const hdf5::File& rebuilt);

}  // namespace learnsweep
