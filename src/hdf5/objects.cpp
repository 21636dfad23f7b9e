#include "hdf5/objects.hpp"

#include <cstdlib>
#include <type_traits>
#include <utility>

#include <fmt/format.h>

#include "hdf5/calls.hpp"

namespace learnsweep::hdf5 {
namespace {

static_assert(std::is_same_v<hid_t, std::int64_t>);

Handle file_access() {
  // After a close that failed for want of space, the library's exit handler can crash.
  H5dont_atexit();
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  Handle list(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(list.id(), false, true));
#else
  ::setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
  Handle list(H5Pcreate(H5P_FILE_ACCESS));
#endif
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  checked(H5Pset_fapl_sec2(list.id()));
  // The sieve buffer would serve stale values during a run.
  checked(H5Pset_sieve_buf_size(list.id(), 0));
  return list;
}

Handle string_type(std::size_t size) {
  Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type.id(), size));
  checked(size == H5T_VARIABLE ? H5Tset_cset(type.id(), H5T_CSET_UTF8)
                               : H5Tset_strpad(type.id(), H5T_STR_NULLPAD));
  return type;
}

void write_attribute(hid_t object, const char* name, Type stored, Type given, const void* value) {
  const Handle attribute(H5Acreate2(object, name, type_of(stored).id(),
                                    Handle(H5Screate(H5S_SCALAR)).id(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id(), type_of(given).id(), value));
}

void read_attribute(hid_t object, const char* name, Type type, void* value) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute.id())).id()) != 1) {
    throw Error(fmt::format("the attribute {} is not a single value", name));
  }
  checked(H5Aread(attribute.id(), type_of(type).id(), value));
}

std::string adopt(char* text) {
  std::string copy = text == nullptr ? "" : text;
  H5free_memory(text);
  return copy;
}

}  // namespace

Handle type_of(Type type) {
  switch (type) {
    case Type::int8:
      return Handle(H5Tcopy(H5T_STD_I8LE));
    case Type::uint8:
      return Handle(H5Tcopy(H5T_STD_U8LE));
    case Type::float32:
      return Handle(H5Tcopy(H5T_IEEE_F32LE));
    case Type::int64:
      return Handle(H5Tcopy(H5T_STD_I64LE));
    case Type::uint64:
      return Handle(H5Tcopy(H5T_STD_U64LE));
    case Type::float64:
      return Handle(H5Tcopy(H5T_IEEE_F64LE));
    case Type::character:
      return string_type(1);
    case Type::text:
      break;
  }
  return string_type(H5T_VARIABLE);
}

Handle space_of(const Extents& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Handle dataset_creation() {
  Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_attr_creation_order(creation.id(), kCreationOrder));
  checked(H5Pset_obj_track_times(creation.id(), false));
  return creation;
}

void fail() {
  std::string cause;
  const auto innermost = [](unsigned, const H5E_error2_t* error, void* text) -> herr_t {
    // The vain search for a plugin says less than the filter that it was for.
    auto& found = *static_cast<std::string*>(text);
    if (found.empty() && error->desc != nullptr && error->maj_num != H5E_PLUGIN)
      found = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
  std::erase(cause, '\n');
  const std::string library =
      fmt::format("this program's HDF5 {}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
  if (cause.starts_with("required filter")) {
    throw Unsupported(
        fmt::format("it needs a filter that {} lacks ({}). Store it with gzip, or uncompressed",
                    library, cause));
  }
  if (cause.starts_with("bad") && cause.find("version number") != std::string::npos) {
    throw Unsupported(
        fmt::format("its format is too new for {}, unless it is damaged ({}). Store it in an "
                    "earlier format, as h5py does with libver='earliest'",
                    library, cause));
  }
  throw Error(cause.empty() ? "a call to HDF5 failed" : cause);
}

bool is_hdf5(const std::filesystem::path& path) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return H5Fis_hdf5(path.c_str()) > 0;
}

Handle::Handle(std::int64_t id) : id_(checked(id)) {}

Handle::Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() {
  checked(H5Idec_ref(std::exchange(id_, -1)));
}

bool Object::has_attribute(const char* name) const {
  return checked(H5Aexists(id(), name)) > 0;
}

std::vector<double> Object::numbers_attribute(const char* name) const {
  if (!has_attribute(name)) return {};
  const Handle attribute(H5Aopen(id(), name, H5P_DEFAULT));
  if (H5Tget_class(Handle(H5Aget_type(attribute.id())).id()) == H5T_STRING) {
    const std::string text = text_attribute(name);
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    return end != text.c_str() ? std::vector{number} : std::vector<double>();
  }
  std::vector<double> numbers(static_cast<std::size_t>(
      checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute.id())).id()))));
  if (!numbers.empty()) checked(H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, numbers.data()));
  return numbers;
}

std::string Object::text_attribute(const char* name) const {
  const Handle attribute(H5Aopen(id(), name, H5P_DEFAULT));
  const Handle stored(H5Aget_type(attribute.id()));
  if (checked(H5Tis_variable_str(stored.id())) > 0) {
    char* text = nullptr;
    read_attribute(id(), name, Type::text, static_cast<void*>(&text));
    return adopt(text);
  }
  // When netCDF appends to a file, it writes attributes again with a fixed length.
  if (H5Tget_class(stored.id()) != H5T_STRING) {
    throw Error(fmt::format("the attribute {} is not text", name));
  }
  std::string text(H5Aget_storage_size(attribute.id()), '\0');
  if (!text.empty()) checked(H5Aread(attribute.id(), stored.id(), text.data()));
  return text.substr(0, text.find('\0'));
}

std::uint64_t Object::count_attribute(const char* name) const {
  std::uint64_t count = 0;
  read_attribute(id(), name, Type::uint64, &count);
  return count;
}

void Object::set_attribute(const char* name, const std::string& text) const {
  const char* characters = text.c_str();
  write_attribute(id(), name, Type::text, Type::text, static_cast<const void*>(&characters));
}

void Object::set_attribute(const char* name, std::uint64_t count, Type type) const {
  write_attribute(id(), name, type, Type::uint64, &count);
}

Extents Dataset::shape() const {
  const Handle space(H5Dget_space(id()));
  std::vector<hsize_t> extents(
      static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space.id()))));
  checked(H5Sget_simple_extent_dims(space.id(), extents.data(), nullptr));
  return {extents.begin(), extents.end()};
}

std::optional<Type> Dataset::type() const {
  const Handle stored(H5Dget_type(id()));
  if (checked(H5Tis_variable_str(stored.id())) > 0) return Type::text;
  for (const Type type : {Type::float64, Type::int8, Type::int64, Type::uint64, Type::character,
                          Type::uint8, Type::float32}) {
    if (checked(H5Tequal(stored.id(), type_of(type).id())) > 0) return type;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Dataset::offset() const {
  const haddr_t address = H5Dget_offset(id());
  return address == HADDR_UNDEF ? std::nullopt : std::optional<std::uint64_t>(address);
}

std::optional<double> Dataset::fill_value() const {
  const Handle creation(H5Dget_create_plist(id()));
  H5D_fill_value_t kind{};
  checked(H5Pfill_value_defined(creation.id(), &kind));
  if (kind != H5D_FILL_VALUE_USER_DEFINED) return std::nullopt;
  double value = 0;
  checked(H5Pget_fill_value(creation.id(), H5T_NATIVE_DOUBLE, &value));
  return value;
}

std::size_t Dataset::element_bytes() const {
  return H5Tget_size(Handle(H5Dget_type(id())).id());
}

void Dataset::read(Type type, const Extents& start, const Extents& count, void* into) const {
  const std::vector<hsize_t> corner(start.begin(), start.end());
  const std::vector<hsize_t> extents(count.begin(), count.end());
  const Handle space(H5Dget_space(id()));
  checked(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, corner.data(), nullptr, extents.data(),
                              nullptr));
  checked(H5Dread(id(), type_of(type).id(), space_of(count).id(), space.id(), H5P_DEFAULT, into));
}

std::vector<std::string> Dataset::read_texts() const {
  std::vector<char*> owned(shape().at(0));
  read(Type::text, {0}, {owned.size()}, static_cast<void*>(owned.data()));
  std::vector<std::string> texts;
  texts.reserve(owned.size());
  for (char* text : owned) texts.push_back(adopt(text));
  return texts;
}

void Dataset::write(Type type, const void* values) const {
  checked(H5Dwrite(id(), type_of(type).id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void Dataset::make_dimension(const std::string& name, bool has_values) const {
  // netCDF knows a bare dimension by this very label.
  const std::string label =
      has_values
          ? name
          : fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}", shape()[0]);
  checked(H5DSset_scale(id(), label.c_str()));
}

void Dataset::attach(const Dataset& dimension, std::size_t axis) const {
  checked(H5DSattach_scale(id(), dimension.id(), static_cast<unsigned>(axis)));
}

File File::create(const std::filesystem::path& path) {
  const Handle access = file_access();
  // The format of HDF5 1.8 is what netCDF-4 writes, and it has no mark for "open" that a killed
  // job would leave behind. Only virtual datasets need a later one.
  checked(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V110));
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  checked(H5Pset_link_creation_order(creation.id(), kCreationOrder));
  checked(H5Pset_attr_creation_order(creation.id(), kCreationOrder));
  return File(H5Fcreate(path.c_str(), H5F_ACC_EXCL, creation.id(), access.id()));
}

File File::open_to_read(const std::filesystem::path& path) {
  const Handle access = file_access();
  return File(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
}

int File::descriptor() const {
  void* handle = nullptr;
  checked(H5Fget_vfd_handle(id(), H5P_DEFAULT, &handle));
  return *static_cast<int*>(handle);
}

void File::add_group(const std::string& name) const {
  const Handle creation(H5Pcreate(H5P_GROUP_CREATE));
  checked(H5Pset_link_creation_order(creation.id(), kCreationOrder));
  checked(H5Pset_attr_creation_order(creation.id(), kCreationOrder));
  Handle(H5Gcreate2(id(), name.c_str(), H5P_DEFAULT, creation.id(), H5P_DEFAULT)).close();
}

bool File::contains(const std::string& name) const {
  return checked(H5Lexists(id(), name.c_str(), H5P_DEFAULT)) > 0;
}

Dataset File::open(const std::string& name) const {
  return Dataset(H5Dopen2(id(), name.c_str(), H5P_DEFAULT));
}

Dataset File::add(const std::string& name, Type type, const Extents& shape, bool allocated) const {
  const Handle creation = dataset_creation();
  checked(H5Pset_layout(creation.id(), H5D_CONTIGUOUS));
  if (allocated && type != Type::text) {
    checked(H5Pset_alloc_time(creation.id(), H5D_ALLOC_TIME_EARLY));
    checked(H5Pset_fill_time(creation.id(), H5D_FILL_TIME_NEVER));
  }
  return Dataset(H5Dcreate2(id(), name.c_str(), type_of(type).id(), space_of(shape).id(),
                            H5P_DEFAULT, creation.id(), H5P_DEFAULT));
}

}  // namespace learnsweep::hdf5
