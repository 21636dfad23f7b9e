#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "formula/graph.hpp"
#include "formula/partition.hpp"
#include "formula/program.hpp"

namespace learnsweep::formula {
namespace {

using testing::HasSubstr;

/// A formula of x and y.
struct Typed {
  explicit Typed(std::string_view text)
      : root(lower(parse(text), graph, {[&](const Syntax& name) {
                     return graph.variable(name.text == "y" ? 1 : 0);
                   }})) {}

  [[nodiscard]] double at(double x, double y = 0) const {
    return graph.evaluate(root, std::array{x, y});
  }

  Graph graph;
  Id root;
};

std::string mistake_in(const std::string& text) {
  try {
    const Typed typed(text);
  } catch (const Mistake& mistake) {
    return fmt::format("{}: {}. {}", mistake.at, mistake.what(), mistake.remedy);
  }
  return "accepted";
}

/// Random formulas, in which each @ of a pattern becomes another.
class Inventor {
 public:
  explicit Inventor(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

  std::string formula(int depth) {
    if (depth == 0 || random_() % 8 == 0)
      return std::array{"x", "y", "x", "y", "2", "0.5", "pi", "1.25"}.at(random_() % 8);
    std::string text;
    for (const char c : patterns_[random_() % patterns_.size()])
      text += c == '@' ? formula(depth - 1) : std::string(1, c);
    return text;
  }

  double number() { return 4 * std::ldexp(static_cast<double>(random_() >> 11U), -53) - 2; }

 private:
  std::vector<std::string> patterns_;
  std::mt19937_64 random_{2026};  // NOLINT(cert-*)
};

std::vector<std::string> smooth_patterns() {
  return {"@ + @",
          "@ - @",
          "@*@",
          "(@)/(1 + (@)^2)",
          "-@",
          "(@)^2",
          "(@)**3",
          "(1.5 + sin(@))^(cos(@))",
          "sqrt(1 + (@)^2)",
          "exp(tanh(@))",
          "log(2 + cos(@))",
          "log2(2 + sin(@))",
          "log10(1 + sigmoid(@))",
          "cosh(erf(@))",
          "erfc(@)",
          "softplus(@)",
          "normal_pdf(@)",
          "normal_cdf(@)",
          "hermite(4, sin(@))",
          "log(normal_cdf(@))",
          "log(sigmoid(@))",
          "1/(1 + exp(@))",
          "log(1 + exp(sin(@)))"};
}

std::vector<std::string> kinked_patterns() {
  std::vector<std::string> patterns = smooth_patterns();
  patterns.insert(patterns.end(),
                  {"abs(@)", "min(@, @)", "max(@, @, @)", "relu(@)", "if(x < y, @, @)",
                   "interpolate(@, -1, 2, 0.1, @, 3, 1)", "mod(@, 0.77)"});
  return patterns;
}

TEST(Formula, HasTheStatedMeaning) {
  const std::vector<std::pair<const char*, double>> cases{
      {"-x^2", -9},
      {"2^3^2", 512},
      {"4^-0.5", 0.5},
      {"2**x", 8},
      {"1 - 2 - x", -4},
      {"12/x/2", 2},
      {"1 + 2*x", 7},
      {"x > 2 and not x >= 4", 1},
      {"x < 2 or x != 3", 0},
      {"x == 3", 1},
      {"x <= 3", 1},
      {"2 and 5", 1},
      {"if(x - 3, 1, 2)", 2},
      {"a = x*x; b = a + 1; a*b", 90},
      {"SQRT(X + 1)", 2},
      {"hermite(3, x)", 18},
      {"hermite(0, x)", 1},
      {"mod(-x, 2)", 1},
      {"sign(x - 3)", 0},
      {"round(x - 0.5)", 3},
      {"floor(-x/2)", -2},
      {"ceil(x/2)", 2},
      {"relu(-x)", 0},
      {"min(4, x, 5)", 3},
      {"interpolate(x, 1, 10, 5, 2)", 6},
      {"interpolate(x, 4, 7, 5, 2)", 7},
      {"interpolate(x, 0, 7, 1, 2)", 2},
      {"ln(exp(x))", 3},
      {"log2(x + 5)", 3},
      {"log10(1_000)", 3},
      {"cos(pi*x)", -1},
      {"cosh(x)", std::cosh(3.0)},
      {"erf(x)", std::erf(3.0)},
      {"erfc(x)", std::erfc(3.0)},
      {"sigmoid(x)", 1 / (1 + std::exp(-3.0))},
      {"softplus(300*x)", 900},
      {"log(1 + exp(300*x))", 900},
      {"log(cosh(-300*x))", 900 - std::numbers::ln2},
      {"normal_cdf(-x)", 0.0013498980316300946},
      {"normal_pdf(x)", 0.0044318484119380075}};
  for (const auto& [text, value] : cases)
    EXPECT_NEAR(Typed(text).at(3), value, 1e-13 * std::abs(value)) << text;
}

TEST(Formula, PrintingAndParsingRoundTrip) {
  std::vector<std::string> patterns = kinked_patterns();
  patterns.insert(patterns.end(), {"@^@", "@/@", "(@)", "(@ < @)", "(@ and @)", "(@ or @ == @)",
                                   "(not @)", "- -@", "@^-@", "SIGN( @ )", "+@"});
  Inventor inventor(patterns);
  for (int i = 0; i < 3000; ++i) {
    const std::string text = fmt::format("A={};a*{}", inventor.formula(2), inventor.formula(4));
    const std::string spelling = print(parse(text));
    ASSERT_EQ(print(parse(spelling)), spelling) << text;
    const double x = inventor.number();
    ASSERT_THAT(Typed(spelling).at(x, 0.3), testing::NanSensitiveDoubleEq(Typed(text).at(x, 0.3)))
        << text;
  }
}

TEST(Formula, DerivativesAgreeWithDifferences) {
  Inventor inventor(kinked_patterns());
  int compared = 0;
  for (int i = 0; i < 3000; ++i) {
    const std::string text = inventor.formula(3);
    Typed typed(text);
    const double x = inventor.number();
    const double y = inventor.number();
    const auto difference = [&](double h) {
      return (typed.at(x + h, y) - typed.at(x - h, y)) / (2 * h);
    };
    const double slope = difference(1e-6);
    const double allowed = 1e-6 * (1 + std::abs(slope) + std::abs(typed.at(x, y)));
    if (!(std::abs(slope - difference(2e-6)) < allowed / 2)) continue;  // across a kink
    ++compared;
    const Id derivative = typed.graph.derivative(typed.root, 0);
    ASSERT_NEAR(typed.graph.evaluate(derivative, std::array{x, y}), slope, allowed)
        << text << " at " << x << ", " << y;
  }
  EXPECT_GT(compared, 2900);
}

/// The first two derivatives in x, which lanes and scalar arithmetic must agree on.
std::array<double, 2> slopes_of(const std::string& text, double x, double y) {
  Typed typed(text);
  const Id first = typed.graph.derivative(typed.root, 0);
  const std::array roots{first, typed.graph.derivative(first, 0)};
  const Lanes xs{{x}};
  const Lanes ys{{y}};
  std::array<Lanes, 2> out;
  Program(typed.graph, roots).run(1, {&xs[0], &ys[0]}, {&out[0][0], &out[1][0]});
  for (std::size_t n = 0; n < 2; ++n) {
    const double scalar = typed.graph.evaluate(roots.at(n), std::array{x, y});
    EXPECT_THAT(out.at(n)[0],
                testing::NanSensitiveDoubleNear(
                    scalar, std::isfinite(scalar) ? 1e-8 * (1 + std::abs(scalar)) : 0))
        << text;
  }
  return {out[0][0], out[1][0]};
}

TEST(Formula, AZeroFactorOutweighsAnInfiniteSlope) {
  for (const auto& [text, x] :
       std::vector<std::pair<std::string, double>>{{"relu(x)^1.5", -1},
                                                   {"-max(0, 1 - y*x)^1.5", 2},
                                                   {"relu(x)^0.3", -1},
                                                   {"relu(x)^2.5", 0},
                                                   {"abs(x)^2.3", 0},
                                                   {"sqrt(relu(x))", -1},
                                                   {"relu(x)^(2 + tanh(x))", -1},
                                                   {"(x > 0)*sqrt(abs(x))", -1},
                                                   {"if(x > 0, x*log(x), 0)", -1},
                                                   {"exp(1.5*log(relu(x)))", -1},
                                                   {"exp(-1/relu(x))", -1},
                                                   {"1/(1 + 1/relu(x))", -1},
                                                   {"exp(-exp(x))", 800},
                                                   {"1/cosh(x)", 800}}) {
    EXPECT_THAT(slopes_of(text, x, 1), testing::ElementsAre(0, 0)) << text;
  }
  EXPECT_EQ(slopes_of("relu(x)^1.5", 0, 1)[0], 0);
  EXPECT_THAT(slopes_of("relu(x)^1.5", 4, 1), testing::ElementsAre(3, 0.375));
}

TEST(Formula, HasNoSlopeOfZeroWhereItsValueIsLost) {
  for (const char* text : {"sqrt(relu(-x) - 1)", "log(1 + exp(x) + exp(2*x))", "sqrt(1 + exp(x))"})
    EXPECT_TRUE(std::isnan(slopes_of(text, 800, 1)[0])) << text;
}

TEST(Formula, DerivativesThroughFlatPartsAgreeWithDifferences) {
  Inventor inventor({"relu(@)^1.5", "relu(@)^0.7", "sqrt(max(@, 0))", "min(@, 0)^2", "tanh(@)",
                     "(@ + @)", "(@ - y)", "(@*@)", "relu(@)^(2 + sin(@))", "exp(-1/relu(@))"});
  int compared = 0;
  for (int i = 0; i < 1500; ++i) {
    const std::string text = inventor.formula(3);
    const Typed typed(text);
    const double x = inventor.number();
    const double y = inventor.number();
    const double value = typed.at(x, y);
    const auto differences = [&](double h) {
      const double above = typed.at(x + h, y);
      const double below = typed.at(x - h, y);
      return std::array{(above - below) / (2 * h), (above - 2 * value + below) / (h * h)};
    };
    for (std::size_t n = 0; n < 2; ++n) {
      const double expected = differences(1e-4).at(n);
      const double allowed = 1e-5 * (1 + std::abs(expected) + std::abs(value));
      if (!(std::abs(expected - differences(2e-4).at(n)) < allowed / 2)) continue;  // near a kink
      ++compared;
      ASSERT_NEAR(slopes_of(text, x, y).at(n), expected, allowed)
          << text << " at " << x << ", " << y;
    }
  }
  EXPECT_GT(compared, 2800);
}

TEST(Formula, LogicOnAKnownNaNIsNaNUnlessTheRestDecides) {
  const auto value = [](const std::string& text) { return Typed("n = 0/0; " + text).at(1); };
  for (const char* text : {"n < 1", "n != 1", "not n", "if(n > 0, 1, 2)", "n > 0 or x < 0",
                           "x > 0 and n > 0", "n or n"})
    EXPECT_TRUE(std::isnan(value(text))) << text;
  for (const char* text : {"n > 0 or x > 0", "not (x < 0 and n > 0)", "if(x > 0, 1, n < 0)"})
    EXPECT_EQ(value(text), 1) << text;
}

TEST(Formula, LanesAgreeWithScalarArithmetic) {
  std::vector<std::string> patterns = kinked_patterns();
  patterns.insert(
      patterns.end(),
      {"(x <= y)*@", "sign(x)*@", "floor(3*x) + @", "ceil(y) - @", "round(2*y)*@", "log(x) + @",
       "log(normal_cdf(100*x)) + 5000*x^2", "x^y + @", "(x != y and y > 0)*@"});
  Inventor inventor(patterns);
  for (int i = 0; i < 2000; ++i) {
    const std::string text = inventor.formula(3);
    const Typed typed(text);
    Lanes x;
    Lanes y;
    for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
      x[lane] = inventor.number();
      y[lane] = inventor.number();
    }
    const Program program(typed.graph, typed.root);
    Lanes all;
    Lanes alone;
    program.run(kMaxLanes, {&x[0], &y[0]}, {&all[0]});
    for (std::size_t lane = 0; lane < kMaxLanes; ++lane) {
      const double scalar = typed.at(x[lane], y[lane]);
      ASSERT_THAT(all[lane],
                  testing::NanSensitiveDoubleNear(
                      scalar, std::isfinite(scalar) ? 1e-10 * (1 + std::abs(scalar)) : 0))
          << text << " at " << x[lane] << ", " << y[lane];
      const Lanes one_x{{x[lane]}};
      const Lanes one_y{{y[lane]}};
      program.run(1, {&one_x[0], &one_y[0]}, {&alone[0]});
      ASSERT_TRUE(alone[0] == all[lane] || (std::isnan(alone[0]) && std::isnan(all[lane]))) << text;
    }
  }
}

TEST(Formula, MistakesHaveAPlaceAndARemedy) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"x * (y", "4: this bracket is never closed"},
      {"2x", "1: an operator is missing"},
      {"x +", "3: the formula ends too early"},
      {"1 + sqr(x)", "4: unknown function \"sqr\". Did you mean sqrt?"},
      {"0 < x < 1", "6: comparisons cannot be chained"},
      {"max(x)", "0: max cannot take 1 argument"},
      {"x = 1", "has no result"},
      {"|x|", "Write abs(x)"},
      {"hermite(x, 2)", "8: the degree"},
      {"interpolate(x, 2, 0, 1, 0)", "21: the points"},
      {"mean(x)", "entry of measure"},
      {"1e999", "not a number"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(mistake_in(text), HasSubstr(message)) << text;
}

TEST(Formula, LengthAndNestingAreLimited) {
  EXPECT_THAT(mistake_in(std::string(1000, '(') + "x"),
              HasSubstr("nested deeper than the limit of 64"));
  EXPECT_THAT(mistake_in(std::string(1000, '-') + "x"), HasSubstr("nested deeper"));
  std::string sum = "x";
  for (int i = 1; i < 2000; ++i) sum += "+x";
  EXPECT_EQ(Typed(sum).at(1), 2000);
  EXPECT_THAT(mistake_in(sum + "+x"), HasSubstr("over the limit of 4000"));
}

TEST(Formula, KinksAreFoundHoweverClose) {
  const Typed typed("(abs(x - 0.3) < 1e-7) + max(x^2, 2)");
  Partitioner partitioner(typed.graph, typed.root, 1, Variables().set(0));
  const std::vector<double> edges =
      partitioner.plain({std::array{0.0}, std::array{1.0}}, -5, 5).edges;
  for (const double kink : {0.3 - 1e-7, 0.3 + 1e-7, std::numbers::sqrt2, -std::numbers::sqrt2})
    EXPECT_THAT(edges, testing::Contains(testing::DoubleNear(kink, 1e-12)));
}

}  // namespace
}  // namespace learnsweep::formula
