#include "cli/cpu_check.hpp"

namespace learnsweep::cli {

// Unlike the check, this file is compiled with the options of the rest of the program.
constinit const unsigned kFeaturesOfBuild =
#ifdef __SSE4_2__
    kSse42 |
#endif
#ifdef __AVX__
    kAvx |
#endif
#ifdef __AVX2__
    kAvx2 |
#endif
#ifdef __FMA__
    kFma |
#endif
#ifdef __BMI2__
    kBmi2 |
#endif
#ifdef __AVX512F__
    kAvx512f |
#endif
#ifdef __AVX512VL__
    kAvx512vl |
#endif
#ifdef __AVX512BW__
    kAvx512bw |
#endif
#ifdef __AVX512DQ__
    kAvx512dq |
#endif
#ifdef __AVX512VBMI__
    kAvx512vbmi |
#endif
    0U;

}  // namespace learnsweep::cli
