#pragma once

namespace learnsweep::cli {

/// Bits for the x86 extensions that a compiler may use unasked.
enum CpuFeature : unsigned {
  kSse42 = 1U << 0U,
  kAvx = 1U << 1U,
  kAvx2 = 1U << 2U,
  kFma = 1U << 3U,
  kBmi2 = 1U << 4U,
  kAvx512f = 1U << 5U,
  kAvx512vl = 1U << 6U,
  kAvx512bw = 1U << 7U,
  kAvx512dq = 1U << 8U,
  kAvx512vbmi = 1U << 9U,
};

/// Those that this build uses. It is plain data, and so is readable before any code has run.
extern const unsigned kFeaturesOfBuild;

/// Ends the program, with the remedy, if the processor lacks any of them. It runs by itself before
/// every static initialiser; a call makes the linker keep it.
void require_capable_cpu();

/// Whether the processor and the kernel can run x86-64-v4.
bool cpu_has_wide_level();

}  // namespace learnsweep::cli
