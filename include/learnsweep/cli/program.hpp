#pragma once

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

/// The whole command line of `learnsweep`, for the models of `catalog`. Returns the exit code.
///
///     int main(int argc, char** argv) {
///       learnsweep::Catalog catalog = learnsweep::standard_catalog();
///       add_my_rule(catalog);
///       return learnsweep::run_program(argc, argv, catalog);
///     }
int run_program(int argc, const char* const* argv, const Catalog& catalog);

}  // namespace learnsweep
