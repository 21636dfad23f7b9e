#include "learnsweep/sweep/sweep.hpp"

#include <algorithm>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "sweep/document.hpp"
#include "sweep/numbers.hpp"
#include "sweep/plain_text.hpp"
#include "text/csv.hpp"
#include "text/phrases.hpp"

namespace learnsweep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Texts = std::vector<std::string>;

const Catalog& models() {
  static const Catalog catalog = standard_catalog();
  return catalog;
}

Sweep parsed(const std::string& text, const Texts& overrides = {}) {
  return parse_sweep(models(), text, "s.yaml", overrides);
}

std::string complaint(const std::string& text, const Texts& overrides = {}) {
  try {
    parsed(text, overrides);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

/// `lines` begin at line 5.
std::string hebb(const std::string& lines) {
  return "alpha: [0, 1]\nsweep:\n  task: perceptron\n  learner: hebb\n" + lines;
}

std::vector<double> values_of(const Sweep& sweep, const std::string& key) {
  std::vector<double> values;
  for (const Request& request : sweep.requests) values.push_back(request.point.number(key));
  return values;
}

Texts meaning_of(const Sweep& sweep) {
  Texts lines{std::to_string(sweep.protocol.seed)};
  for (const double alpha : sweep.protocol.alpha) lines.push_back(to_text(alpha));
  for (const Request& request : sweep.requests) {
    lines.push_back(request.point.describe() + " x" + std::to_string(request.replicas));
  }
  return lines;
}

TEST(SweepFile, AStartOfMatricesHasOneSpelling) {
  const Sweep sweep = parsed(
      "alpha: [1]\nsweep: {task: committee, learner: sgd, N: 9, K: 1, M: 1, "
      "start: {r: [[.50]], q: [[1.0]]}}");
  EXPECT_EQ(sweep.requests.at(0).point.text("start"), R"({"Q":[[1]],"R":[[0.5]]})");
}

TEST(SweepFile, MatricesAreSpeltAsInReleasedFiles) {
  const std::vector<Texts> cases{{"1.0", "-0.0", "1", "0"},
                                 {"1e15", "0.000649", "1000000000000000", "0.000649"},
                                 {"1e16", "-1e-5", "1e+16", "-1e-05"},
                                 {"1e23", "5e-324", "1e+23", "5e-324"}};
  for (const Texts& c : cases) {
    const Sweep sweep = parsed(
        "alpha: [1]\nsweep: {task: committee, learner: sgd, N: 9, K: 1, M: 1, start: {Q: [[" +
        c[0] + "]], R: [[" + c[1] + "]]}}");
    EXPECT_EQ(sweep.requests.at(0).point.text("start"),
              R"({"Q":[[)" + c[2] + R"(]],"R":[[)" + c[3] + "]]}");
  }
}

TEST(SweepFile, FreeTextKeepsItsCharacters) {
  using namespace sweep_file;
  for (const std::string value :
       {"runs/2020–21/Opper’s “best” set.csv", "x − y‐z", "“a”", "10.00\u202FAM", "voilà"}) {
    for (const std::string quote : {"", "\"", "'"}) {
      std::string text = "file–name:\u00A0";
      text.append(quote).append(value).append(quote).append("\r\n");
      Faults faults("s.yaml");
      const NodePtr root = parse_document(well_formed(plain_layout(text)), faults);
      ASSERT_NE(root, nullptr) << text;
      EXPECT_EQ(root->entries.at(0).key, "file-name");
      EXPECT_EQ(root->entries.at(0).value->text, value);
    }
  }
  const std::string text = hebb("  N: “10” # ε – “small” \\n 🙂\n  r0: −0.5\n");
  EXPECT_EQ(parsed(text).text, text);
}

TEST(SweepFile, OverridesMayComeFromAWordProcessor) {
  const Sweep sweep =
      parsed(hebb("  N: 10"), {"r0=−5e−1", "weight–decay=“0.5”", "learner=\"hebb”", "N=20\r"});
  const Sweep clean = parsed(hebb("  N: 20\n  r0: -0.5\n  weight_decay: 0.5"));
  EXPECT_EQ(meaning_of(sweep), meaning_of(clean));
  EXPECT_EQ(meaning_of(parsed(sweep.text)), meaning_of(clean));
}

TEST(SweepFile, NoneUnsetsANumberWithoutADefault) {
  Catalog catalog = standard_catalog();
  const auto walk = std::ranges::find(catalog.tasks(), "walk", &TaskEntry::name)->build;
  catalog.add(KeySpec{.name = "cap", .fallback_note = "no limit"});
  catalog.add(TaskEntry{.name = "capped", .build = [walk](Keys& keys) {
                          keys.optional_number("cap");
                          return walk(keys);
                        }});
  for (const std::string key : {"confine", "cap"}) {
    const Sweep walks = parse_sweep(
        catalog, "alpha: 1\nsweep: {task: capped, N: 9, " + key + ": [None, 3]}", "s.yaml");
    EXPECT_EQ(walks.requests.at(0).point.find(key), nullptr);
    EXPECT_EQ(walks.requests.at(1).point.number(key), 3);
    EXPECT_THAT(walks.warnings, Not(testing::Contains(HasSubstr("none"))));
  }
  EXPECT_THAT(complaint(hebb("  N: none")), HasSubstr("N: this key is required"));
  EXPECT_THAT(complaint(hebb("  N: 9\n  eta: none")), HasSubstr("not a number"));
  EXPECT_THAT(complaint(hebb("  N: 9"), {"alpha=[1, none]"}), HasSubstr("not a number"));
  EXPECT_THAT(parsed(hebb("  N: 9\n  noise: 0.5\n  model_noise: none"), {"learner=sgd"}).warnings,
              ElementsAre(AllOf(HasSubstr("model_noise: none"), HasSubstr("0.5"))));
}

TEST(SweepFile, SaysNothingOfNumbersThatWereNeverTyped) {
  for (const char* grid : {"task: perceptron, learner: hebb, N: 9, q0: x, r0: 2",
                           "task: perceptron, learner: sgd, N: 9, noise: x",
                           "task: committee, learner: sgd, N: 3, M: x",
                           "task: committee, learner: sgd, N: 9, K: x, M: 1, "
                           "start: {Q: [[1]], R: [[0]]}"}) {
    EXPECT_THAT(complaint(std::string("alpha: 1\nsweep: {") + grid + "}"),
                AllOf(HasSubstr("\"x\" is not a number"), Not(HasSubstr("problems"))));
  }
  EXPECT_THAT(complaint("alpha: 1\nsweep: {task: committee, learner: sgd, N: 3, M: 4, noise: x}"),
              AllOf(HasSubstr("2 problems"), HasSubstr("too few")));
}

TEST(SweepFile, AllSpellingsReadLikeTheCleanFile) {
  const std::string clean = hebb("  N: [10, 100000]\n  weight_decay: 0.5\n");
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean) utf16 += {c, '\0'};
  const Texts spellings{
      utf16,
      "\xEF\xBB\xBF# caf\xE9\r\n---\r\nalpha: [1, 0]\r\nsweep:\r\n  task: perceptron\r\n"
      "  learner: hebb # so\r\n  N:\r\n  - 10\r\n  - 1e5\r\n  weight_decay: .5\r\n---\r\n",
      "{\n\t\"alpha\": [0,1],\n\t\"sweep\": {\"task\":\"perceptron\", \"learner\":\"hebb\",\n"
      "\t\t\"N\": [\"10\", 1e5], \"weight_decay\": \"5e-1\"}\n}",
      "ALPHA: {From: 0, To: 1, Points: 2}\n"
      "Sweep: {Task: Perceptron, learner: HEBB, n: [010, 100_000, 10], weight-decay: +0.50}",
      "base: &base {task: perceptron, learner: hebb, n: 7, weight_decay: 0.5}\nalpha: [0, 1]\n"
      "sweep:\n- {<<: *base, N: 10}\n- {N: 1e5, <<: [*base]}\n"};
  for (const std::string& text : spellings) {
    EXPECT_EQ(meaning_of(parsed(text)), meaning_of(parsed(clean))) << text;
  }
}

TEST(SweepFile, FaultsNameLineKeyAndRemedy) {
  const std::vector<Texts> cases{
      {"  nosie: 1", "s.yaml:6: nosie: unknown key", "Did you mean noise?"},
      {"  n: 20", "s.yaml:6: n: duplicate key", "s.yaml:5"},
      {"\tnoise: 1", "s.yaml:6: noise:", "Indent with spaces"},
      {"  noise: 0,5", "s.yaml:6: noise:", "0.5"},
      {"  noise: [0,5, 1,5]", "s.yaml:6: noise:", "without commas"},
      {"  noise: {from: 0,5, to: 1, points: 2}", "s.yaml:6: noise:", "0.5"},
      {"  noise: .nan", "s.yaml:6: noise:", "finite"},
      {"  noise: -1", "s.yaml:6: noise:", "at least 0"},
      {"  noise: []", "s.yaml:6: noise:", "at least one"},
      {"  noise:", "s.yaml:6: noise:", "no value"},
      {"  noise: {from: 0, to: 1, points: 3, spacing: log}", "s.yaml:6: noise:", "positive"},
      {"  replicas: 1.5", "s.yaml:6: replicas:", "whole"},
      {"  r0: 2", "s.yaml:6: r0:", "q0"},
      {"  dof: 5", "s.yaml:6: dof:", "no point"},
      {"  seed: 5", "s.yaml:6: seed:", "top of the file"},
      {"---\nseed: 2", "s.yaml:7:", "second YAML document"}};
  for (const Texts& c : cases) {
    EXPECT_THAT(complaint(hebb("  N: 10\n" + c[0])),
                AllOf(HasSubstr(c[1]), HasSubstr(c[2]), Not(HasSubstr("problems"))));
  }
}

TEST(SweepFile, ReportsAllFaultsTogether) {
  EXPECT_THAT(complaint(hebb("  N: 1.5\n  eta: x\n  r0: [2, 3, 4]\n  colour: red\nseed: -1")),
              AllOf(HasSubstr("5 problems"), HasSubstr(":5: N"), HasSubstr(":6: eta"),
                    HasSubstr(":7: r0"), HasSubstr(":8: colour"), HasSubstr(":9: seed")));
}

TEST(SweepFile, RefusesWhatIsOverALimit) {
  std::string bomb = "a0: &a0 [1, 1]\n";
  for (int i = 1; i < 30; ++i) {
    const std::string last = "*a" + std::to_string(i - 1);
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i);
    bomb.append(" [").append(last).append(", ").append(last).append("]\n");
  }
  const std::string wide = "  N: 10\n  eta: &r {from: 0.1, to: 0.4, points: 1001}\n  noise: *r";
  for (const std::string& text :
       {bomb, std::string(1 << 20, '['), std::string(100, '['), std::string((1 << 20) + 1, '#'),
        hebb(wide), hebb("  N: 1e9\n").replace(11, 1, "1e10")}) {
    EXPECT_THAT(complaint(text), HasSubstr("limit")) << text.substr(0, 80);
  }
  EXPECT_THAT(complaint("a: &a [*a]"), HasSubstr("alias"));
}

TEST(SweepFile, SaysWhyATextIsNotYaml) {
  EXPECT_THAT(complaint(","), HasSubstr("invalid YAML"));
  EXPECT_THAT(complaint("```yaml\n" + hebb("  N: 10\n```\n")), HasSubstr("Markdown"));
}

TEST(SweepFile, RangesEqualTypedNumbers) {
  using sweep_file::Range;
  EXPECT_EQ((Range{0, 1, 11}.values()[3]), 0.3);
  EXPECT_THAT((Range{-0.1, 0.2, 4}.values()), ElementsAre(-0.1, 0, 0.1, 0.2));
  EXPECT_THAT((Range{1e-3, 1, 4, true}.values()), ElementsAre(1e-3, 0.01, 0.1, 1));
  EXPECT_THAT(values_of(parsed(hebb("  N: {from: 10, to: 100, points: 3, spacing: log}")), "N"),
              ElementsAre(10, 32, 100));
}

TEST(SweepFile, SeedKeepsAllItsBits) {
  EXPECT_EQ(parsed(hebb("  N: 10\nseed: 18446744073709551615")).protocol.seed, UINT64_MAX);
  EXPECT_THAT(complaint(hebb("  N: 10\nseed: 18446744073709551616")), HasSubstr("seed"));
}

TEST(SweepFile, FirstKeyVariesSlowest) {
  const Sweep sweep = parsed(hebb("  eta: [2, 1]\n  N: [10, 20]"));
  EXPECT_THAT(values_of(sweep, "eta"), ElementsAre(2, 2, 1, 1));
  EXPECT_THAT(values_of(sweep, "N"), ElementsAre(10, 20, 10, 20));
}

TEST(SweepFile, OverridesLeaveATextThatMeansTheSame) {
  const std::string text =
      "alpha: {from: 0, to: 1, points: 2}\nsweep:\n"
      "- {task: perceptron, learner: hebb, N: 10, replicas: 9}\n"
      "- {task: perceptron, learner: bayes-scalar, N: 10}\n";
  const Sweep sweep = parsed(text, {"n=1e3", "eta=[1, 2]", "replicas=3", "alpha.to=5"});
  EXPECT_THAT(values_of(sweep, "N"), ElementsAre(1000, 1000, 1000));
  EXPECT_THAT(sweep.protocol.alpha, ElementsAre(0, 5));
  EXPECT_EQ(sweep.requests[0].replicas, 3U);
  EXPECT_EQ(meaning_of(parsed(sweep.text)), meaning_of(sweep));
  EXPECT_THAT(complaint(text, {"dof=5"}), HasSubstr("--set dof=5: dof: no point"));
  EXPECT_THAT(complaint(text, {"eta="}), HasSubstr("KEY=VALUE"));
}

TEST(SweepFile, WarnsOfUnpairedLearnersAndMissingObservables) {
  const std::string text = hebb("  N: 10");
  EXPECT_THAT(parsed(text, {"learner=[hebb, bayes]"}).warnings,
              ElementsAre(HasSubstr("engine: full")));
  EXPECT_THAT(parsed(text, {"learner=[hebb, bayes]", "engine=full"}).warnings, ElementsAre());
  EXPECT_THAT(parsed(text, {"record=covariance"}).warnings, ElementsAre(HasSubstr("NaN")));
}

using Axes = std::map<std::string, std::vector<Value>>;

/// The whole Cartesian product, with no regard to which keys are used.
std::vector<Point> product_of(const Axes& axes) {
  std::vector<Point> points(1);
  for (const auto& [key, values] : axes) {
    std::vector<Point> longer;
    for (const Point& point : points) {
      for (const Value& value : values) longer.push_back(point.with(key, value));
    }
    points = std::move(longer);
  }
  return points;
}

/// Values may repeat. Keys that none of its points uses are left out.
Axes random_grid(std::mt19937& random) {
  const Axes pool{{"task", {"perceptron"}},
                  {"learner", {"hebb", "adatron", "bayes-scalar"}},
                  {"N", {10.0, 20.0}},
                  {"eta", {0.5, 1.0, 2.0}},
                  {"inputs", {"gaussian", "student-t", "mixed"}},
                  {"dof", {3.0, 5.0}},
                  {"atom", {"zero", "teacher"}},
                  {"engine", {"auto", "full"}}};
  Axes axes;
  for (const auto& [key, values] : pool) {
    for (auto n = random() % 2 + 1; n > 0; --n)
      axes[key].push_back(values[random() % values.size()]);
  }
  const std::vector<Point> points = product_of(axes);
  std::erase_if(axes, [&](const auto& axis) {
    return std::ranges::none_of(points, [&](const Point& p) {
      return models().build(p).point.find(axis.first) != nullptr;
    });
  });
  return axes;
}

TEST(GridExpansion, EqualsTheUnionOfResolvedProducts) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string text = "alpha: 1\nsweep:\n";
    std::map<Point, std::uint64_t> expected;
    for (auto grids = random() % 3 + 1; grids > 0; --grids) {
      const Axes axes = random_grid(random);
      const std::uint64_t replicas = random() % 9 + 1;
      text += "- replicas: " + std::to_string(replicas) + "\n";
      for (const auto& [key, values] : axes) {
        text += "  " + key + ":\n";
        for (const Value& value : values) text += "  - " + to_text(value) + "\n";
      }
      for (const Point& point : product_of(axes)) {
        std::uint64_t& most = expected[models().build(point).point];
        most = std::max(most, replicas);
      }
    }
    std::map<Point, std::uint64_t> found;
    for (const Request& request : parsed(text).requests) {
      ASSERT_TRUE(found.emplace(request.point, request.replicas).second) << text;
    }
    ASSERT_TRUE(found == expected) << text;
  }
}

TEST(Formatting, TextStaysTextInSpreadsheets) {
  EXPECT_EQ(csv_text("bayes-scalar"), "bayes-scalar");
  EXPECT_EQ(csv_text("=1+1"), "\"'=1+1\"");
  EXPECT_EQ(csv_text("a,\"b\""), "\"a,\"\"b\"\"\"");
  EXPECT_EQ(csv_value(-0.1), "-0.1");
}

TEST(Formatting, UnitsCarryAtTheirBoundaries) {
  EXPECT_EQ(format_bytes(1536), "1.50 KiB");
  EXPECT_EQ(format_duration(59.7), "1 min 00 s");
  EXPECT_EQ(format_duration(3599.7), "1 h 00 min");
}

}  // namespace
}  // namespace learnsweep
