// The task `data`: examples from the user's own file.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/data/shelf.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

Reuse read_split(Keys& keys) {
  const double examples = keys.number("examples");
  const double share = keys.number("test_share");
  const double test = share > 0 ? std::max(std::round(share * examples), 1.0) : 0;
  if (test >= examples) {
    throw Refusal("test_share",
                  fmt::format("it leaves none of the {} examples to learn from", examples),
                  "Lower it.");
  }
  const auto training = static_cast<std::uint64_t>(examples - test);
  const std::uint64_t used = read_pool_size(keys).value_or(training);
  if (used > training) {
    throw Refusal(
        "pool",
        fmt::format("it asks for {} examples, and the training part has {}", used, training),
        "Lower pool or test_share. Without pool, all of the training part is used.");
  }
  return {used, static_cast<std::uint64_t>(test), keys.choice("order") == "random"};
}

class DataInputs final : public InputLaw {
 public:
  explicit DataInputs(Keys& keys)
      : name_(keys.choice("file")),
        checksum_(keys.choice("checksum_of_file")),
        numbers_(keys.number("examples") * (keys.number("N") + 1)),
        reuse_(read_split(keys)) {}

  [[nodiscard]] std::string identity() const override {
    return fmt::format("data {} {} {} {}", checksum_, reuse_.training, reuse_.test,
                       reuse_.with_replacement);
  }
  [[nodiscard]] const Reuse* reuse() const override { return &reuse_; }
  [[nodiscard]] bool closes_flow() const override { return false; }
  [[nodiscard]] bool is_from_file() const override { return true; }
  [[nodiscard]] std::shared_ptr<const DataSet> data() const override {
    return shelf::load(checksum_, name_);
  }
  [[nodiscard]] double data_bytes() const override {
    const std::optional<DataFacts> facts = shelf::facts_of(checksum_);
    return facts ? facts->bytes : numbers_ * sizeof(double);
  }

 private:
  std::string name_;
  std::string checksum_;
  double numbers_;
  Reuse reuse_;
};

Point keys_of_file(const KeySource& keys, const std::filesystem::path& folder) {
  const std::string remedy =
      "Name a data file, by a path from the sweep file's folder. learnsweep-data makes one from a "
      "table, and learnsweep.write_data from arrays.";
  const Value* name = keys.find("file");
  if (name == nullptr) throw Refusal("file", "this key is required here, but is not set", remedy);
  try {
    const DataFacts facts = shelf::examine(shelf::place_of(to_text(*name), folder));
    Point found{{"N", static_cast<double>(facts.features)},
                {"examples", static_cast<double>(facts.examples)},
                {"labels", facts.classes > 0 ? "classes" : "real"},
                {"checksum_of_file", facts.checksum}};
    if (facts.classes > 2) found.set("classes", static_cast<double>(facts.classes));
    return found;
  } catch (const InputError& error) {
    throw Refusal("file", error.what(), remedy);
  }
}

}  // namespace

std::unique_ptr<InputLaw> read_data_inputs(Keys& keys) {
  keys.choice("labels");
  return std::make_unique<DataInputs>(keys);
}

void add_data_task(Catalog& catalog) {
  using enum KeySpec::Kind;
  const KeyRoles found{.examples = true, .follows = {"file"}};
  catalog.add(KeySpec{.name = "file",
                      .meaning = "the data file, from the sweep file's folder",
                      .kind = text,
                      .example = "data.h5",
                      .roles = KeyRoles{.examples = true, .self_explaining = true}});
  catalog.add(KeySpec{.name = "test_share",
                      .meaning = "the part of the data that is kept for measuring eg",
                      .fallback = 0.2,
                      .bounds = {.low = 0, .high = 1},
                      .roles = KeyRoles{.examples = true}});
  catalog.add(KeySpec{.name = "examples",
                      .meaning = "number of examples in the data file",
                      .kind = count,
                      .bounds = {.low = 1, .high = 1e15},
                      .fallback_note = "from the file",
                      .example = 100.0,
                      .roles = found});
  catalog.add(KeySpec{.name = "labels",
                      .meaning = "whether the data file's labels are classes, or real",
                      .kind = choice,
                      .choices = {"classes", "real"},
                      .fallback_note = "from the file",
                      .roles = found});
  catalog.add(KeySpec{.name = "classes",
                      .meaning = "number of classes in the data file, if that is more than two",
                      .kind = count,
                      .bounds = {.low = 2, .high = kMaxClasses},
                      .fallback_note = "from the file",
                      .example = 2.0,
                      .roles = found});
  catalog.add(KeySpec{.name = "checksum_of_file",
                      .meaning = "checksum of the numbers in the data file",
                      .kind = text,
                      .fallback_note = "from the file",
                      .example = "0",
                      .roles = KeyRoles{.examples = true}});
  catalog.add(
      TaskEntry{.name = "data",
                .summary = "the examples of a data file, split at random into training and test",
                .kind = "data",
                .error = TaskEntry::Error::error_rate,
                .has_teacher = false,
                .borrowed_kinds = {"classification", "regression", kSeveralClasses},
                .found_keys = {"N", "examples", "labels", "classes", "checksum_of_file"},
                .find_keys = keys_of_file,
                .kind_of = [](Keys& keys) -> std::string {
                  if (keys.optional_number("classes") > 2) return kSeveralClasses;
                  return keys.choice("labels") == "real" ? "regression" : "classification";
                }});
}

}  // namespace learnsweep
