// This file is compiled for the oldest x86-64. It calls only the C library: of an inline C++
// function the linker might keep another file's copy, with that file's instructions.

#include "cli/cpu_check.hpp"

#include <sys/utsname.h>

#include <cstdio>
#include <cstdlib>

namespace learnsweep::cli {

#ifdef __x86_64__
namespace {

const char* missing_cpu_feature() {
  __builtin_cpu_init();
  const auto used = [](CpuFeature feature) { return (kFeaturesOfBuild & feature) != 0; };
  if (used(kSse42) && !__builtin_cpu_supports("sse4.2")) return "SSE4.2";
  if (used(kAvx) && !__builtin_cpu_supports("avx")) return "AVX";
  if (used(kAvx2) && !__builtin_cpu_supports("avx2")) return "AVX2";
  if (used(kFma) && !__builtin_cpu_supports("fma")) return "FMA";
  if (used(kBmi2) && !__builtin_cpu_supports("bmi2")) return "BMI2";
  if (used(kAvx512f) && !__builtin_cpu_supports("avx512f")) return "AVX-512F";
  if (used(kAvx512vl) && !__builtin_cpu_supports("avx512vl")) return "AVX-512VL";
  if (used(kAvx512bw) && !__builtin_cpu_supports("avx512bw")) return "AVX-512BW";
  if (used(kAvx512dq) && !__builtin_cpu_supports("avx512dq")) return "AVX-512DQ";
  if (used(kAvx512vbmi) && !__builtin_cpu_supports("avx512vbmi")) return "AVX-512VBMI";
  return nullptr;
}

const char* best_cpu_level() {
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return "x86-64-v3";
  }
  return __builtin_cpu_supports("sse4.2") ? "x86-64-v2" : "x86-64";
}

[[gnu::constructor(101)]] void check_cpu() {
  const char* missing = missing_cpu_feature();
  if (missing == nullptr) return;
  utsname host{};
  uname(&host);
  std::fprintf(stderr,
               "learnsweep: error: this build uses %s instructions, which the processor of %s "
               "lacks.\nBuild for the oldest node that will run it (login and compute nodes often "
               "differ):\n  cmake -S . -B build -DLEARNSWEEP_ARCH=%s && cmake --build build\n"
               "or ask for newer nodes, as with sbatch --constraint.\n",
               missing, host.nodename, best_cpu_level());
  std::_Exit(1);
}

}  // namespace

void require_capable_cpu() {
  check_cpu();
}

bool cpu_has_wide_level() {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512cd");
}
#else
void require_capable_cpu() {}

bool cpu_has_wide_level() {
  return false;
}
#endif

}  // namespace learnsweep::cli
