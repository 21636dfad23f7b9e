#pragma once

#include "models/averages/averaging.hpp"
#include "models/features/mapped_features.hpp"

namespace learnsweep {

/// An average over keyed test inputs, for a map that is not linear.
Average over_test_features(const MappedFeatures& features, std::span<const Vector> weights,
                           Averaging averaging);

/// The nominal time for one feature of one of those inputs.
double test_feature_nanoseconds(const InputLaw& law, std::size_t latent_size,
                                const UnitFunction& map, std::size_t fields);

}  // namespace learnsweep
