#include "learnsweep/store/results_file.hpp"
#include "store/addressing.hpp"
#include "store/bytes.hpp"
#include "store/packing.hpp"
#include "store/plan.hpp"
#include "store/precision.hpp"

namespace learnsweep {
namespace {

double text_bytes(std::size_t length) {
  constexpr std::size_t kOverhead = 32;  // a reference, and an entry in HDF5's heap
  const std::size_t words = (length + kWord - 1) / kWord;
  return static_cast<double>(kOverhead + words * kWord);
}

double key_bytes(const Header& plan) {
  double bytes = 0;
  for (const KeySpec& key : plan.keys) {
    const bool is_text = holds_text(key, plan.layout);
    for (const Request& request : plan.layout.requests) {
      const Value* value = request.point.find(key.name);
      bytes += is_text ? text_bytes(value == nullptr ? 0 : to_text(*value).size()) : kWord;
    }
  }
  for (const std::string& facts : plan.facts) bytes += text_bytes(facts.size());
  return bytes;
}

double packed_bytes(const Layout::Packing& packing, double element_bytes) {
  constexpr double kBytesPerVirtualDataset = 700;
  constexpr double kBytesPerShape = 130;
  const double mappings =
      kBytesPerVirtualDataset + kBytesPerShape * static_cast<double>(packing.shapes.size());
  return element_bytes * packing.elements + (packing.is_virtual ? mappings : 0);
}

}  // namespace

double planned_bytes(const Header& plan) {
  constexpr double kBytesPerDataset = 720;  // HDF5's own metadata, as measured
  constexpr double kBytesPerRoles = 130;
  constexpr double kOtherDatasets = 23;
  // Its message and theory note, two statuses, four counts, two checksums and its revision.
  constexpr double kBytesPerPoint = kMessageLength + kNoteLength + 2 + 7 * kWord;
  const Layout& layout = plan.layout;
  const auto points = static_cast<double>(layout.requests.size());
  const auto replicas = static_cast<double>(layout.replicas);
  const auto times = static_cast<double>(layout.protocol.alpha.size());

  double bytes =
      kBytesPerDataset *
          (kOtherDatasets + static_cast<double>(plan.keys.size() + plan.quantities.size())) +
      static_cast<double>(plan.sweep_text.size() + kRunRows * kRunLength) + key_bytes(plan) +
      kBytesPerRoles * static_cast<double>(plan.roles.size()) + kWord * (replicas + times) +
      points * (kBytesPerPoint + kWord * times);
  if (has_precision(layout.requests)) bytes += 2 * (kBytesPerDataset + kWord * points);
  bytes += packed_bytes(plan.statuses, 1) + packed_bytes(layout.checksums, kWord);
  for (const Layout::Array& array : layout.arrays) bytes += packed_bytes(array.packing, kWord);
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    if (!layout.keeps_state(point)) continue;
    bytes += (sizeof(StateHeader) + kWord * static_cast<double>(layout.states[point].capacity)) *
             static_cast<double>(layout.requests[point].replicas);
  }
  return bytes;
}

double predict_file_size(const Catalog& catalog, const Sweep& sweep, bool keep_state) {
  Header plan = plan_file(catalog, sweep, keep_state, nullptr);
  pack(catalog, plan, nullptr);
  return planned_bytes(plan);
}

}  // namespace learnsweep
