#include "learnsweep/cli/program.hpp"

int main(int argc, char** argv) {
  return learnsweep::run_program(argc, argv, learnsweep::standard_catalog());
}
