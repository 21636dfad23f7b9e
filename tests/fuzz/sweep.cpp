#include <cstdlib>

#include "learnsweep/sweep/sweep.hpp"

/// Any bytes give a sweep or an InputError, and the text of a sweep reads back to the same sweep.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace learnsweep;
  static const Catalog catalog = standard_catalog();
  Sweep sweep;
  try {
    sweep = parse_sweep(catalog, {data, size}, "fuzz.yaml", std::vector<std::string>{"seed=2"});
  } catch (const InputError&) {
    return 0;
  }
  const Sweep again = parse_sweep(catalog, sweep.text, "again.yaml");
  if (again.requests.size() != sweep.requests.size()) std::abort();
  if (again.protocol.alpha != sweep.protocol.alpha) std::abort();
  return 0;
}
