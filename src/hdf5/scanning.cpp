// Opening datasets that other programs wrote. The library reads what was never written as zeros,
// and trusts the sizes in a header.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "hdf5/calls.hpp"

namespace learnsweep::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestSource = 8;

/// The chunks that one row passes through.
struct Band {
  double chunks = 1;
  double bytes = 0;
};

bool packs_bits(const Handle& creation) {
  for (int i = 0; i < H5Pget_nfilters(creation.id()); ++i) {
    if (H5Pget_filter2(creation.id(), static_cast<unsigned>(i), nullptr, nullptr, nullptr, 0,
                       nullptr, nullptr) == H5Z_FILTER_NBIT)
      return true;
  }
  return false;
}

void check_type(const Dataset& dataset, const Handle& creation, const std::string& name) {
  const Handle type(H5Dget_type(dataset.id()));
  const H5T_class_t kind = H5Tget_class(type.id());
  if (kind == H5T_STRING) throw Error(name + " holds text, and not numbers");
  if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM)
    throw Error(name + " does not hold real numbers");
  const std::size_t bytes = dataset.element_bytes();
  const std::size_t bits = H5Tget_precision(type.id());
  const bool is_long_double = bits == 80 && (bytes == 12 || bytes == 16);
  const bool has_spare_bits = bits < 8 * bytes && bytes <= 8 &&
                              (H5Pget_nfilters(creation.id()) == 0 || packs_bits(creation));
  if (bits != 8 * bytes && !is_long_double && !has_spare_bits) {
    throw Error(fmt::format("{} is damaged: its numbers of {} bits are said to take {} bytes each",
                            name, bits, bytes));
  }
}

Band check_chunks(const Dataset& dataset, const Handle& creation, const std::string& name) {
  const Extents shape = dataset.shape();
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  checked(H5Pget_chunk(creation.id(), H5S_MAX_RANK, chunk.data()));
  std::array<hsize_t, H5S_MAX_RANK> limit{};
  checked(
      H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset.id())).id(), nullptr, limit.data()));
  std::array<hsize_t, H5S_MAX_RANK> last{};
  const std::string misfit = name + " is damaged: its chunks do not fit its shape";
  Band band{.bytes = static_cast<double>(dataset.element_bytes())};
  [[maybe_unused]] double needed = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (chunk.at(axis) == 0 || chunk.at(axis) > limit.at(axis)) throw Error(misfit);
    last.at(axis) = (shape[axis] - 1) / chunk.at(axis) * chunk.at(axis);
    const auto length = static_cast<double>(chunk.at(axis));
    const double count = std::ceil(static_cast<double>(shape[axis]) / length);
    needed *= count;
    band.chunks *= axis > 0 ? count : 1;
    band.bytes *= length;
  }
  band.bytes *= band.chunks;
#if H5_VERSION_GE(1, 10, 5)
  hsize_t stored = 0;
  checked(H5Dget_num_chunks(dataset.id(), Handle(H5Dget_space(dataset.id())).id(), &stored));
  if (static_cast<double>(stored) < needed) {
    throw Error(fmt::format("part of {} was never written: only {} of its {} chunks are stored",
                            name, stored, needed));
  }
  hsize_t bytes = 0;
  if (static_cast<double>(stored) > needed ||
      H5Dget_chunk_storage_size(dataset.id(), last.data(), &bytes) < 0 || bytes == 0)
    throw Error(misfit);
#endif
  return band;
}

/// Where the library looks for a virtual dataset's source.
fs::path find_source(const fs::path& source, const fs::path& from) {
  if (source == ".") return from;
  const fs::path relative = source.is_absolute() ? source.filename() : source;
  const char* prefix = std::getenv("HDF5_VDS_PREFIX");  // NOLINT(concurrency-*): nothing sets it
  for (const fs::path& place :
       {source.is_absolute() ? source : fs::path(),
        prefix != nullptr ? prefix / relative : fs::path(), from.parent_path() / relative, relative,
        fs::canonical(from).parent_path() / relative}) {
    std::error_code ignored;
    if (fs::exists(place, ignored)) return place;
  }
  return {};
}

Band check_stored(const Dataset& dataset, const std::string& name, int depth);

Band check_sources(const Dataset& dataset, const Handle& creation, const std::string& name,
                   int depth) {
  if (depth == kDeepestSource)
    throw Error(name + " is a virtual dataset that leads back to itself");
  const fs::path own = name_from(
      [&](char* text, std::size_t size) { return H5Fget_name(dataset.id(), text, size); });
  std::size_t count = 0;
  checked(H5Pget_virtual_count(creation.id(), &count));
  Band widest;
  hssize_t unmapped = H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset.id())).id());
  for (std::size_t i = 0; i < count; ++i) {
    const auto [file, inner] = source_of(creation, i);
    // A mapping without an end reaches as far as its sources do.
    const hssize_t mapped =
        H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(creation.id(), i)).id());
    unmapped -= mapped < 0 ? std::max<hssize_t>(unmapped, 0) : mapped;
    if ((file + inner).find("%b") != std::string::npos) continue;
    const fs::path place = find_source(file, own);
    if (place.empty())
      throw Error(
          fmt::format("{} is a virtual dataset, and its source file {} is missing", name, file));
    try {
      const Band band = check_stored(File::open_to_read(place).open(inner), inner, depth + 1);
      widest = {std::max(widest.chunks, band.chunks), std::max(widest.bytes, band.bytes)};
    } catch (const Error& error) {
      throw Error(fmt::format("{} is a virtual dataset, and its source {} in {} cannot be read: {}",
                              name, inner, file, error.what()));
    }
  }
  if (unmapped > 0)
    throw Error(fmt::format("{} is a virtual dataset, and {} of its values have no source", name,
                            unmapped));
  return widest;
}

Band check_stored(const Dataset& dataset, const std::string& name, int depth) {
  const Handle creation(H5Dget_create_plist(dataset.id()));
  check_type(dataset, creation, name);
  if (H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset.id())).id()) == 0) return {};
  const H5D_layout_t layout = H5Pget_layout(creation.id());
  if (layout == H5D_VIRTUAL) return check_sources(dataset, creation, name, depth);
  if (H5Dget_storage_size(dataset.id()) == 0)
    throw Error(name + " was declared, but never written");
  return layout == H5D_CHUNKED ? check_chunks(dataset, creation, name) : Band();
}

}  // namespace

Dataset File::open_to_scan(const std::string& name) const {
  const Band band = check_stored(open(name), name, 0);
  // The cache is set only when the dataset is not open. Chunks that share a slot evict each other.
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  checked(H5Pset_chunk_cache(access.id(), static_cast<std::size_t>(4 * band.chunks) + 521,
                             static_cast<std::size_t>(band.bytes), 1));
  return Dataset(H5Dopen2(id(), name.c_str(), access.id()));
}

}  // namespace learnsweep::hdf5
