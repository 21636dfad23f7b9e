#pragma once

#include <memory>

#include "learnsweep/models/catalog.hpp"
#include "models/core/overlaps.hpp"

namespace learnsweep {

void add_feature_keys(Catalog& catalog);

/// The features that `latent_size` and `feature_map` make of the inputs of `latent`.
std::shared_ptr<const InputLaw> with_features(Keys& keys, std::shared_ptr<const InputLaw> latent,
                                              std::size_t teachers, const Overlaps& start,
                                              bool teachers_drift);

}  // namespace learnsweep
