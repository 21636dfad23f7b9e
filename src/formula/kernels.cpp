#include "formula/kernels.hpp"

#include <numbers>

#include "learnsweep/numerics/vector_math.hpp"
#include "numerics/erf.hpp"

namespace learnsweep::formula {
namespace {

/// For an operation so cheap that counting a loop would show.
template <auto kOperation>
void unrolled(std::size_t count, double* out, const double* a, const double* b, const double* c) {
  for_each_pack(count, [=](std::size_t i) {
    if constexpr (std::is_invocable_v<decltype(kOperation), Pack>) {
      store(out + i, kOperation(load(a + i)));
    } else if constexpr (std::is_invocable_v<decltype(kOperation), Pack, Pack>) {
      store(out + i, kOperation(load(a + i), load(b + i)));
    } else {
      store(out + i, kOperation(load(a + i), load(b + i), load(c + i)));
    }
  });
}

template <Pack (*kFunction)(const Pack&)>
[[gnu::flatten]] void looped(std::size_t count, double* out, const double* a, const double* /*b*/,
                             const double* /*c*/) {
  for (std::size_t i = 0; i < count; i += kPackSize) store(out + i, kFunction(load(a + i)));
}

/// For f(x, e) with e = kFirst(x). The processor overlaps the Packs of two short loops, where one
/// long chain of operations would fill its window.
template <Pack (*kFirst)(const Pack&), Pack (*kSecond)(const Pack&, const Pack&)>
[[gnu::flatten]] void in_two_loops(std::size_t count, double* out, const double* a,
                                   const double* /*b*/, const double* /*c*/) {
  std::array<Pack, kMaxLanes / kPackSize> first;
  for (std::size_t i = 0; i < count; i += kPackSize) first[i / kPackSize] = kFirst(load(a + i));
  for (std::size_t i = 0; i < count; i += kPackSize)
    store(out + i, kSecond(load(a + i), first[i / kPackSize]));
}

/// For functions whose vector forms choose their method by all lanes together.
template <Op kOp>
void one_by_one(std::size_t count, double* out, const double* a, const double* b,
                const double* /*c*/) {
  for (std::size_t i = 0; i < count; ++i) out[i] = compute(kOp, a[i], b[i], 0);
  for (std::size_t i = count; i % kPackSize != 0; ++i) out[i] = 0;
}

Pack one_where(const xsimd::batch_bool<double>& condition) {
  return select(condition, Pack(1.0), Pack(0.0));
}

Pack keeping_nan(const Pack& x, const Pack& result) {
  return select(xsimd::isnan(x), x, result);
}

Pack exponential(const Pack& x) {
  const auto ordinary = abs(x) <= Pack(600.0);
  if (xsimd::all(ordinary)) [[likely]]
    return clamped_exp(x);
  const Pack root = clamped_exp(0.5 * x);
  return keeping_nan(x, select(ordinary, clamped_exp(x), root * root));
}

/// ln(1 + x) for x from 0 to 1, as twice the series of artanh(x/(2 + x)).
Pack log_one_plus(const Pack& x) {
  static constexpr auto kSeries = [] {
    std::array<double, 17> terms{};
    for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = 2.0 / static_cast<double>(2 * k + 1);
    return terms;
  }();
  const Pack ratio = x / (2.0 + x);
  return ratio * polynomial(ratio * ratio, kSeries);
}

Pack decayed(const Pack& x) {
  return exponential(-abs(x));
}

Pack logistic(const Pack& x, const Pack& small) {
  return select(x < Pack(0.0), small, Pack(1.0)) / (1.0 + small);
}

Pack softplus(const Pack& x, const Pack& small) {
  return select(x > Pack(0.0), x, Pack(0.0)) + log_one_plus(small);
}

Pack decayed_twice(const Pack& x) {
  return clamped_exp(-2.0 * abs(x));
}

Pack hyperbolic_tangent(const Pack& x, const Pack& small) {
  static constexpr std::array kSeries{1.0, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835};
  const Pack far = ((1.0 - small) / (1.0 + small)) ^ (x & Pack(-0.0));
  return select(abs(x) >= Pack(0.04), far, x * polynomial(x * x, kSeries));
}

Pack cumulative(const Pack& x) {
  const Pack a = min(abs(x), Pack(kMillsLimit));
  const auto [above, below] = mills_excess(a);
  const Pack tail = kInverseSqrtTwoPi * exponential(-0.5 * x * x) * below / fma(a, below, above);
  return select(x < Pack(0.0), tail, 1.0 - tail);
}

Pack log_cumulative(const Pack& x) {
  const auto [above, below] = mills_excess(min(abs(x), Pack(kMillsLimit)));
  const Pack log_tail = -0.5 * x * x - kLogSqrtTwoPi - xsimd::log(abs(x) + above / below);
  const Pack tail = exponential(log_tail);
  return select(x < Pack(0.0), log_tail, -log_one_plus(tail / (1.0 - tail)));
}

Pack natural_log(const Pack& x) {
  return keeping_nan(x, xsimd::log(x));
}

void error_function(std::size_t count, double* out, const double* a, const double* /*b*/,
                    const double* /*c*/) {
  // The fit has an absolute error, so a series keeps the digits of small values.
  static constexpr std::array kSeries{1.0, -1.0 / 3, 1.0 / 10, -1.0 / 42};
  for_each_pack(count, [=](std::size_t i) { store(out + i, std::numbers::sqrt2 * load(a + i)); });
  scaled_erf(count, out, out, nullptr);
  for (std::size_t i = 0; i < count; i += kPackSize) {
    const Pack x = load(a + i);
    const Pack series = 2 * std::numbers::inv_sqrtpi * x * polynomial(x * x, kSeries);
    store(out + i, select(abs(x) >= Pack(0.02), load(out + i), series));
  }
}

constexpr auto kCopy = [](Pack a) { return a; };
constexpr auto kAdd = [](Pack a, Pack b) { return a + b; };
constexpr auto kSubtract = [](Pack a, Pack b) { return a - b; };
constexpr auto kMultiply = [](Pack a, Pack b) { return a * b; };
constexpr auto kProductAndSum = [](Pack a, Pack b, Pack c) { return a * b + c; };
constexpr auto kDivide = [](Pack a, Pack b) { return a / b; };
constexpr auto kLess = [](Pack a, Pack b) { return one_where(a < b); };
constexpr auto kLessEqual = [](Pack a, Pack b) { return one_where(a <= b); };
constexpr auto kEqual = [](Pack a, Pack b) { return one_where(a == b); };
constexpr auto kUnequal = [](Pack a, Pack b) { return select(a == b, Pack(0.0), Pack(1.0)); };
constexpr auto kMin = [](Pack a, Pack b) { return select(a < b || xsimd::isnan(a), a, b); };
constexpr auto kMax = [](Pack a, Pack b) { return select(a > b || xsimd::isnan(a), a, b); };
constexpr auto kChoose = [](Pack a, Pack b, Pack c) { return select(a == Pack(0.0), c, b); };
constexpr auto kChain = [](Pack a, Pack b, Pack c) {
  const Pack zero(0.0);
  const Pack product = a * b;
  return select(xsimd::isnan(product) && (a == zero || b == zero) && xsimd::isfinite(c), zero,
                product);
};
constexpr auto kNegate = [](Pack a) { return -a; };
constexpr auto kAbs = [](Pack a) { return abs(a); };
constexpr auto kSignum = [](Pack a) {
  return select(abs(a) > Pack(0.0), (a & Pack(-0.0)) | Pack(1.0), a);
};
constexpr auto kFloor = [](Pack a) { return xsimd::floor(a); };
constexpr auto kCeil = [](Pack a) { return xsimd::ceil(a); };
constexpr auto kRoot = [](Pack a) { return sqrt(a); };

}  // namespace

Kernel::Function product_and_sum() {
  return unrolled<kProductAndSum>;
}

Kernel kernel_of(Op op) {
  constexpr double kSimple = 0.12;
  // clang-format off
  switch (op) {
    case Op::constant:
    case Op::variable: break;
    case Op::add: return {unrolled<kAdd>, kSimple};
    case Op::subtract: return {unrolled<kSubtract>, kSimple};
    case Op::multiply: return {unrolled<kMultiply>, kSimple};
    case Op::divide: return {unrolled<kDivide>, 0.35};
    case Op::power: return {one_by_one<Op::power>, 16};
    case Op::less: return {unrolled<kLess>, kSimple};
    case Op::less_equal: return {unrolled<kLessEqual>, kSimple};
    case Op::equal: return {unrolled<kEqual>, kSimple};
    case Op::unequal: return {unrolled<kUnequal>, kSimple};
    case Op::min: return {unrolled<kMin>, kSimple};
    case Op::max: return {unrolled<kMax>, kSimple};
    case Op::choose: return {unrolled<kChoose>, kSimple};
    case Op::chain: return {unrolled<kChain>, 0.25};
    case Op::negate: return {unrolled<kNegate>, kSimple};
    case Op::abs: return {unrolled<kAbs>, kSimple};
    case Op::sign: return {unrolled<kSignum>, kSimple};
    case Op::floor: return {unrolled<kFloor>, kSimple};
    case Op::ceil: return {unrolled<kCeil>, kSimple};
    case Op::round: return {one_by_one<Op::round>, 4};
    case Op::sqrt: return {unrolled<kRoot>, 0.6};
    case Op::exp: return {looped<exponential>, 1};
    case Op::log: return {looped<natural_log>, 2};
    case Op::log2: return {one_by_one<Op::log2>, 6};
    case Op::log10: return {one_by_one<Op::log10>, 8};
    case Op::sin: return {one_by_one<Op::sin>, 14};
    case Op::cos: return {one_by_one<Op::cos>, 14};
    case Op::tanh: return {in_two_loops<decayed_twice, hyperbolic_tangent>, 1.7};
    case Op::erf: return {error_function, 2};
    case Op::sigmoid: return {in_two_loops<decayed, logistic>, 1.5};
    case Op::softplus: return {in_two_loops<decayed, softplus>, 3};
    case Op::normal_cdf: return {looped<cumulative>, 3};
    case Op::log_normal_cdf: return {looped<log_cumulative>, 9};
  }
  // clang-format on
  return {unrolled<kCopy>, kSimple};
}

}  // namespace learnsweep::formula
