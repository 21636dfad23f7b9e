#pragma once

#include <memory>

#include "learnsweep/models/input_law.hpp"
#include "learnsweep/models/keys.hpp"

namespace learnsweep {

/// The law that the key `inputs` names, with any pool.
std::unique_ptr<InputLaw> read_inputs(Keys& keys);

}  // namespace learnsweep
