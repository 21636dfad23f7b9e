// A network on the task `data`. It has no teacher, and its errors are counted on the examples.
#include "models/inputs/entries.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {
namespace {

class DataNetwork final : public Network {
 public:
  explicit DataNetwork(Keys& keys) : Network(keys, read_parts(keys), 1) {}

  [[nodiscard]] double label(const Example& example) const override { return example.label; }
  [[nodiscard]] bool provides(std::string_view quantity) const override {
    return quantity != "R" && quantity != "teacher" && !quantity.starts_with("theory_") &&
           Network::provides(quantity);
  }
  [[nodiscard]] std::string theory_caveat() const override { return ""; }

 private:
  static Parts read_parts(Keys& keys) {
    const std::shared_ptr<const InputLaw> inputs = read_data_inputs(keys);
    Parts parts = without_teacher(keys, 1);
    parts.inputs = inputs;
    parts.teaches = false;
    parts.classifies = keys.choice("labels") == "classes";
    if (!parts.classifies) parts.threshold = threshold_of_loss(keys);
    return parts;
  }

  [[nodiscard]] double error_seconds() const override { return 0; }
};

}  // namespace

std::shared_ptr<const Network> read_data_network(Keys& keys) {
  return std::make_shared<DataNetwork>(keys);
}

}  // namespace learnsweep
