#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// The kind of task whose student has an output for each class.
inline constexpr const char* kSeveralClasses = "multiclass classification";

void add_inputs_key(Catalog& catalog);
void add_gaussian_inputs(Catalog& catalog);
void add_sphere_inputs(Catalog& catalog);
void add_binary_inputs(Catalog& catalog);
void add_student_t_inputs(Catalog& catalog);
void add_mixed_inputs(Catalog& catalog);
void add_spectrum_keys(Catalog& catalog);
void add_pool_keys(Catalog& catalog);
void add_mixture_task(Catalog& catalog);
void add_data_task(Catalog& catalog);

/// Null unless the point has a spectrum or shells.
std::unique_ptr<InputLaw> read_spectra(Keys& keys);
/// `law` itself, unless the point has a pool.
std::unique_ptr<InputLaw> with_pool(Keys& keys, std::unique_ptr<InputLaw> law);
/// The number of examples that `pool` asks for, if it is set.
std::optional<std::uint64_t> read_pool_size(Keys& keys);
std::unique_ptr<InputLaw> read_data_inputs(Keys& keys);

}  // namespace learnsweep
