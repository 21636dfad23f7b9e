// Virtual datasets whose values lie in one flat dataset of the same file.
#include <algorithm>
#include <string_view>

#include "hdf5/calls.hpp"

namespace learnsweep::hdf5 {
namespace {

using Corner = std::vector<hsize_t>;

/// The library takes % for the start of a pattern.
std::string without_patterns(std::string_view name) {
  std::string text;
  for (const char letter : name) text.append(letter == '%' ? 2 : 1, letter);
  return text;
}

void select_rows(const Handle& space, const Mapping& mapping) {
  Corner block(mapping.shape.begin(), mapping.shape.end());
  block.insert(block.begin(), 0);
  Corner start(block.size(), 0);
  Corner stride(block.size(), 1);
  Corner count(block.size(), 1);
  H5S_seloper_t operation = H5S_SELECT_SET;
  for (const Mapping::Rows& rows : mapping.rows) {
    start[0] = rows.first;
    block[0] = rows.length;
    stride[0] = rows.stride;
    count[0] = rows.repeats;
    checked(H5Sselect_hyperslab(space.id(), operation, start.data(), stride.data(), count.data(),
                                block.data()));
    operation = H5S_SELECT_OR;
  }
}

/// Empty unless it selects the same corner of some rows.
std::optional<Mapping> selected_rows(const Handle& space) {
  if (H5Sget_select_type(space.id()) != H5S_SEL_HYPERSLABS) return std::nullopt;
  const auto rank = static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space.id())));
  const auto blocks = static_cast<std::size_t>(checked(H5Sget_select_hyper_nblocks(space.id())));
  Corner corners(2 * rank * blocks);
  checked(H5Sget_select_hyper_blocklist(space.id(), 0, blocks, corners.data()));
  Mapping mapping;
  for (std::size_t block = 0; block < blocks; ++block) {
    const hsize_t* low = &corners[2 * rank * block];
    const hsize_t* high = low + rank;
    for (std::size_t axis = 1; axis < rank; ++axis) {
      if (block == 0) mapping.shape.push_back(high[axis] + 1);
      if (low[axis] != 0 || high[axis] + 1 != mapping.shape[axis - 1]) return std::nullopt;
    }
    mapping.rows.push_back({.first = low[0], .length = high[0] + 1 - low[0]});
  }
  return mapping;
}

}  // namespace

Dataset File::add_virtual(const std::string& name, Type type, const Extents& shape, double fill,
                          const std::string& source, const std::vector<Mapping>& mappings) const {
  const Handle creation = dataset_creation();
  checked(H5Pset_layout(creation.id(), H5D_VIRTUAL));
  checked(H5Pset_fill_value(creation.id(), H5T_NATIVE_DOUBLE, &fill));
  const Handle whole = space_of(shape);
  const Handle flat = space_of(open(source).shape());
  for (const Mapping& mapping : mappings) {
    select_rows(whole, mapping);
    const hsize_t start = mapping.start;
    const hsize_t once = 1;
    const auto length = static_cast<hsize_t>(checked(H5Sget_select_npoints(whole.id())));
    checked(H5Sselect_hyperslab(flat.id(), H5S_SELECT_SET, &start, nullptr, &once, &length));
    checked(H5Pset_virtual(creation.id(), whole.id(), ".", without_patterns(source).c_str(),
                           flat.id()));
  }
  checked(H5Sselect_all(whole.id()));
  // The older format would list each repeat of a stride.
  checked(H5Fset_libver_bounds(id(), H5F_LIBVER_V110, H5F_LIBVER_V110));
  Dataset dataset(H5Dcreate2(id(), name.c_str(), type_of(type).id(), whole.id(), H5P_DEFAULT,
                             creation.id(), H5P_DEFAULT));
  checked(H5Fset_libver_bounds(id(), H5F_LIBVER_V18, H5F_LIBVER_V110));
  return dataset;
}

std::optional<std::vector<Mapping>> Dataset::mappings(const std::string& source) const {
  const Handle creation(H5Dget_create_plist(id()));
  if (H5Pget_layout(creation.id()) != H5D_VIRTUAL) return std::nullopt;
  std::size_t count = 0;
  checked(H5Pget_virtual_count(creation.id(), &count));
  std::vector<Mapping> all;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [file, dataset] = source_of(creation, i);
    if (file != "." || dataset != without_patterns(source)) return std::nullopt;
    auto mapping = selected_rows(Handle(H5Pget_virtual_vspace(creation.id(), i)));
    const Handle flat(H5Pget_virtual_srcspace(creation.id(), i));
    if (!mapping || H5Sget_simple_extent_ndims(flat.id()) != 1) return std::nullopt;
    hsize_t first = 0;
    hsize_t last = 0;
    checked(H5Sget_select_bounds(flat.id(), &first, &last));
    if (last + 1 - first != static_cast<hsize_t>(H5Sget_select_npoints(flat.id())))
      return std::nullopt;
    mapping->start = first;
    all.push_back(std::move(*mapping));
  }
  return all;
}

std::pair<std::string, std::string> source_of(const Handle& creation, std::size_t mapping) {
  return {name_from([&](char* text, std::size_t size) {
            return H5Pget_virtual_filename(creation.id(), mapping, text, size);
          }),
          name_from([&](char* text, std::size_t size) {
            return H5Pget_virtual_dsetname(creation.id(), mapping, text, size);
          })};
}

}  // namespace learnsweep::hdf5
