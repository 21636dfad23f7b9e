#include "store/carry_over.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "hdf5/calls.hpp"
#include "store/packing.hpp"

namespace learnsweep {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// These tie a dataset to its dimensions within one file, and are made anew.
constexpr std::array<std::string_view, 4> kDimensionTies{"DIMENSION_LIST", "REFERENCE_LIST",
                                                         "_Netcdf4Coordinates", "_Netcdf4Dimid"};
constexpr const char* kNameIsTaken = "the results now need that name";

/// What HDF5 calls for each link or attribute of an object.
template <class Info>
herr_t collect_name(hid_t /*object*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

std::vector<std::string> link_names(hid_t group) {
  std::vector<std::string> names;
  checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
  return names;
}

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::string> names;
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
  return names;
}

/// The same for all names of one object.
hobj_ref_t address_of(hid_t object) {
  hobj_ref_t address = 0;
  checked(H5Rcreate(&address, object, ".", H5R_OBJECT, -1));
  return address;
}

std::vector<hobj_ref_t> scales_of(hid_t dataset, unsigned axis) {
  std::vector<hobj_ref_t> scales;
  const auto add = [](hid_t, unsigned, hid_t scale, void* list) -> herr_t {
    auto& address = static_cast<std::vector<hobj_ref_t>*>(list)->emplace_back();
    return H5Rcreate(&address, scale, ".", H5R_OBJECT, -1);
  };
  if (checked(H5DSget_num_scales(dataset, axis)) > 0) {
    checked(H5DSiterate_scales(dataset, axis, nullptr, add, &scales));
  }
  return scales;
}

void refuse_references(const Handle& type) {
  if (checked(H5Tdetect_class(type.id(), H5T_REFERENCE)) > 0) {
    throw hdf5::Error("it holds references, which mean nothing in another file");
  }
}

/// Calls `copy` with room for all values, and then frees what the library allocated within them.
void through_memory(const Handle& type, const Handle& space,
                    const std::function<void(void*)>& copy) {
  const auto count = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space.id())));
  if (count == 0) return;
  std::vector<char> values(count * H5Tget_size(type.id()));
  copy(values.data());
#if H5_VERSION_GE(1, 12, 0)
  H5Treclaim(type.id(), space.id(), H5P_DEFAULT, values.data());
#else
  H5Dvlen_reclaim(type.id(), space.id(), H5P_DEFAULT, values.data());
#endif
}

void copy_attribute(hid_t from, hid_t to, const std::string& name) {
  const Handle source(H5Aopen(from, name.c_str(), H5P_DEFAULT));
  const Handle type(H5Tcopy(Handle(H5Aget_type(source.id())).id()));
  const Handle space(H5Aget_space(source.id()));
  refuse_references(type);
  const Handle copy(H5Acreate2(to, name.c_str(), type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT));
  through_memory(type, space, [&](void* values) {
    checked(H5Aread(source.id(), type.id(), values));
    checked(H5Awrite(copy.id(), type.id(), values));
  });
}

void copy_without_attributes(hid_t source, hid_t file, const std::string& path) {
  const Handle options(H5Pcreate(H5P_OBJECT_COPY));
  checked(H5Pset_copy_object(options.id(), H5O_COPY_WITHOUT_ATTR_FLAG));
  checked(H5Ocopy(source, ".", file, path.c_str(), options.id(), H5P_DEFAULT));
}

/// As a copy of one of the program's virtual datasets does.
bool shows_packed_values(const Handle& creation) {
  if (H5Pget_layout(creation.id()) != H5D_VIRTUAL) return false;
  std::size_t count = 0;
  checked(H5Pget_virtual_count(creation.id(), &count));
  if (count == 0) return false;
  const auto [file, dataset] = hdf5::source_of(creation, 0);
  return file == "." && dataset.starts_with(packed_name(""));
}

void copy_dataset(hid_t source, hid_t file, const std::string& path) {
  const Handle type(H5Tcopy(Handle(H5Dget_type(source)).id()));
  refuse_references(type);
  const Handle creation(H5Dget_create_plist(source));
  H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
  checked(H5Pfill_value_defined(creation.id(), &fill));
  const bool variable = checked(H5Tis_variable_str(type.id())) > 0 ||
                        checked(H5Tdetect_class(type.id(), H5T_VLEN)) > 0;
  // The packed values move, so such a copy gets values of its own.
  const bool is_view = shows_packed_values(creation);
  // H5Ocopy would leave such a fill value pointing into the old file. netCDF gives all text one.
  const bool has_variable_fill = variable && fill == H5D_FILL_VALUE_USER_DEFINED;
  if (!is_view && !has_variable_fill) return copy_without_attributes(source, file, path);
  const Handle space(H5Dget_space(source));
  const Handle copy(H5Dcreate2(file, path.c_str(), type.id(), space.id(), H5P_DEFAULT,
                               is_view ? hdf5::dataset_creation().id() : creation.id(),
                               H5P_DEFAULT));
  through_memory(type, space, [&](void* values) {
    checked(H5Dread(source, type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    checked(H5Dwrite(copy.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  });
}

class Carrier {
 public:
  Carrier(const Header& old, const hdf5::File& rebuilt)
      : old_(old), from_(hdf5::File::open_to_read(old.layout.path)), to_(rebuilt) {}

  void carry() {
    adopt("/");
    for (const std::string& name : old_.own_datasets) {
      if (from_.contains(name) && to_.contains(name)) adopt("/" + name);
    }
    for (const std::string& name : link_names(from_.id())) {
      if (!old_.own_datasets.contains(name)) copy_link("/" + name);
    }
    for (const std::string& path : datasets_) {
      subject_ = path;
      attach_scales(path);
    }
  }

  /// What it was last at work on.
  [[nodiscard]] const std::string& subject() const { return subject_; }

 private:
  [[nodiscard]] bool is_own(const std::string& path) const {
    return old_.own_datasets.contains(path.substr(1));
  }

  /// For an object that both files now have: notes it, and copies its attributes.
  void adopt(const std::string& path) {
    const Handle source(H5Oopen(from_.id(), path.c_str(), H5P_DEFAULT));
    const Handle target(H5Oopen(to_.id(), path.c_str(), H5P_DEFAULT));
    paths_.emplace(address_of(source.id()), path);
    if (H5Iget_type(source.id()) == H5I_DATASET) datasets_.push_back(path);
    for (const std::string& name : attribute_names(source.id())) {
      subject_ = fmt::format("the attribute {} of {}", name, path);
      if (std::ranges::count(kDimensionTies, name) > 0) continue;
      if (path == "/" && old_.own_attributes.contains(name)) continue;
      if (checked(H5Aexists(target.id(), name.c_str())) > 0) {
        if (path == "/") throw hdf5::Error(kNameIsTaken);
        // Users reword this label for their plots. The other attributes describe the layout.
        if (name != "long_name") continue;
        checked(H5Adelete(target.id(), name.c_str()));
      }
      copy_attribute(source.id(), target.id(), name);
    }
  }

  void copy_link(const std::string& path) {
    subject_ = path;
    if (to_.contains(path)) throw hdf5::Error(kNameIsTaken);
    H5L_info_t link{};
    checked(H5Lget_info(from_.id(), path.c_str(), &link, H5P_DEFAULT));
    if (link.type == H5L_TYPE_HARD) return copy_object(path);
    std::vector<char> target(link.u.val_size);
    checked(H5Lget_val(from_.id(), path.c_str(), target.data(), target.size(), H5P_DEFAULT));
    checked(link.type == H5L_TYPE_SOFT
                ? H5Lcreate_soft(target.data(), to_.id(), path.c_str(), H5P_DEFAULT, H5P_DEFAULT)
                : H5Lcreate_ud(to_.id(), path.c_str(), link.type, target.data(), target.size(),
                               H5P_DEFAULT, H5P_DEFAULT));
  }

  void copy_object(const std::string& path) {
    const Handle source(H5Oopen(from_.id(), path.c_str(), H5P_DEFAULT));
    if (const auto known = paths_.find(address_of(source.id())); known != paths_.end()) {
      checked(H5Lcreate_hard(to_.id(), known->second.c_str(), to_.id(), path.c_str(), H5P_DEFAULT,
                             H5P_DEFAULT));
      return;
    }
    const H5I_type_t kind = H5Iget_type(source.id());
    if (kind == H5I_GROUP) {
      to_.add_group(path);
      adopt(path);
      for (const std::string& name : link_names(source.id())) {
        copy_link(fmt::format("{}/{}", path, name));
      }
      return;
    }
    (kind == H5I_DATASET ? copy_dataset : copy_without_attributes)(source.id(), to_.id(), path);
    adopt(path);
  }

  void attach_scales(const std::string& path) const {
    const hdf5::Dataset source = from_.open(path);
    const hdf5::Dataset target = to_.open(path);
    const hdf5::Extents shape = target.shape();
    for (unsigned axis = 0; axis < shape.size(); ++axis) {
      for (const hobj_ref_t address : scales_of(source.id(), axis)) {
        const auto scale = paths_.find(address);
        if (scale == paths_.end() || (is_own(path) && is_own(scale->second))) continue;
        const hdf5::Dataset dimension = to_.open(scale->second);
        if (shape[axis] != source.shape()[axis] ||
            dimension.shape() != from_.open(scale->second).shape()) {
          throw hdf5::Error(fmt::format(
              "it is tied to the dimension {}, and only one of them grows", scale->second));
        }
        target.attach(dimension, axis);
      }
    }
  }

  const Header& old_;
  hdf5::File from_;
  const hdf5::File& to_;
  std::map<hobj_ref_t, std::string> paths_;  ///< by the address in the old file
  std::vector<std::string> datasets_;
  std::string subject_;
};

}  // namespace

void carry_over(const Header& old, const hdf5::File& rebuilt) {
  Carrier carrier(old, rebuilt);
  try {
    carrier.carry();
  } catch (const hdf5::Error& error) {
    throw InputError(fmt::format(
        "cannot extend {} and keep {}: {}. Nothing was changed. Move it to another file, or write "
        "the results elsewhere with -o",
        old.layout.path.string(), carrier.subject(), error.what()));
  }
}

}  // namespace learnsweep
