#include "learnsweep/store/layout.hpp"

#include "store/bytes.hpp"

namespace learnsweep {
namespace {

void put_request(const Request& request, ByteWriter& out) {
  out.word(request.replicas);
  out.number(request.alpha_max);
  out.number(request.precision);
  out.word(request.max_replicas);
  const Point::Map entries = request.point.entries();
  out.word(entries.size());
  for (const auto& [key, value] : entries) {
    out.text(key);
    out.word(value.index());
    if (const auto* number = std::get_if<double>(&value)) {
      out.number(*number);
    } else {
      out.text(std::get<std::string>(value));
    }
  }
}

Request get_request(ByteReader& in) {
  Request request;
  request.replicas = in.word();
  request.alpha_max = in.number();
  request.precision = in.number();
  request.max_replicas = in.word();
  for (std::size_t keys = in.length(); keys > 0; --keys) {
    const std::string key = in.text();
    request.point.set(key, in.word() == 0 ? Value(in.number()) : Value(in.text()));
  }
  return request;
}

void put_packing(const Layout::Packing& packing, ByteWriter& out) {
  out.number(packing.elements);
  out.word(packing.is_virtual ? 1 : 0);
  out.word(packing.runs.size());
  for (const auto& [first_point, shape, start] : packing.runs) {
    for (const std::uint64_t word : {first_point, shape, start}) out.word(word);
  }
  out.word(packing.shapes.size());
  for (const std::vector<std::size_t>& shape : packing.shapes) {
    out.word(shape.size());
    for (const std::size_t length : shape) out.word(length);
  }
}

Layout::Packing get_packing(ByteReader& in) {
  Layout::Packing packing{.elements = in.number(), .is_virtual = in.word() != 0};
  packing.runs.resize(in.length());
  for (Layout::Packing::Run& run : packing.runs) run = {in.word(), in.word(), in.word()};
  packing.shapes.resize(in.length());
  for (std::vector<std::size_t>& shape : packing.shapes) {
    shape.resize(in.length());
    for (std::size_t& length : shape) length = in.word();
  }
  return packing;
}

}  // namespace

std::string Layout::serialise() const {
  ByteWriter out;
  out.text(path.string());
  out.word(file_size);
  out.word(replicas);
  out.word(protocol.seed);
  out.word(protocol.alpha.size());
  for (const double alpha : protocol.alpha) out.number(alpha);
  for (const auto* names :
       {&protocol.record, &protocol.omit, &protocol.own_keys, &protocol.derived_keys}) {
    out.word(names->size());
    for (const std::string& name : *names) out.text(name);
  }
  out.text(protocol.data_folder);
  out.word(protocol.measure.size());
  for (const auto& [name, text] : protocol.measure) {
    out.text(name);
    out.text(text);
  }
  out.word(annotations.checksum);
  out.word(annotations.theory_checksum);
  out.word(annotations.theory_note);
  put_packing(checksums, out);
  out.word(proof.offset);
  out.text(proof.bytes);
  out.word(arrays.size());
  for (const Array& array : arrays) {
    out.text(array.name);
    out.word(static_cast<std::uint64_t>(array.scope));
    out.word(array.offset);
    out.word(array.extents.size());
    for (const std::size_t extent : array.extents) out.word(extent);
    put_packing(array.packing, out);
  }
  out.word(requests.size());
  for (std::size_t point = 0; point < requests.size(); ++point) {
    put_request(requests[point], out);
    out.word(states[point].offset);
    out.word(states[point].capacity);
  }
  return out.bytes();
}

Layout Layout::deserialise(std::string_view bytes) {
  ByteReader in(bytes);
  Layout layout;
  layout.path = in.text();
  layout.file_size = in.word();
  layout.replicas = in.word();
  layout.protocol.seed = in.word();
  layout.protocol.alpha = in.numbers(in.length());
  Protocol& shared = layout.protocol;
  for (auto* names : {&shared.record, &shared.omit, &shared.own_keys, &shared.derived_keys}) {
    names->resize(in.length());
    for (std::string& name : *names) name = in.text();
  }
  shared.data_folder = in.text();
  for (std::size_t entries = in.length(); entries > 0; --entries)
    shared.measure.insert({in.text(), in.text()});
  layout.annotations = {in.word(), in.word(), in.word()};
  layout.checksums = get_packing(in);
  layout.proof = {in.word(), in.text()};
  layout.arrays.resize(in.length());
  for (Array& array : layout.arrays) {
    array.name = in.text();
    array.scope = static_cast<QuantitySpec::Scope>(in.word());
    array.offset = in.word();
    array.extents.resize(in.length());
    for (std::size_t& extent : array.extents) extent = in.word();
    array.packing = get_packing(in);
  }
  layout.states.resize(in.length());
  PointPacker packer;
  for (StateSlots& slots : layout.states) {
    Point& point = layout.requests.emplace_back(get_request(in)).point;
    point = packer.packed(point);
    slots = {.offset = in.word(), .capacity = in.word()};
  }
  in.expect_end();
  return layout;
}

}  // namespace learnsweep
