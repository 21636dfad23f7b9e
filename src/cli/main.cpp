#include "cli/levels.hpp"
#include "learnsweep/cli/program.hpp"

int main(int argc, char** argv) {
  learnsweep::cli::enter_widest_level(argv, learnsweep::cli::kBuildStamp);
  return learnsweep::run_program(argc, argv, learnsweep::standard_catalog());
}
