#include "runner/mpi/world.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <bit>
#include <type_traits>
#include <utility>

#if LEARNSWEEP_OTHER_MPI
#include <mpi.h>
#endif

namespace learnsweep::runner {
namespace {

/// What mpi.h would say. Each family keeps these values from one release to the next.
template <class Handle>
struct Abi {
  Handle world;
  Handle byte;
  Handle real;
  Handle minimum;
  Handle no_info;
  int any_source;
  int shared_memory;
  std::size_t source_in_status;
  std::size_t tag_in_status = source_in_status + 1;
  int any_tag = -1;
  int thread_funneled = 1;
};

/// Room for any library's MPI_Status.
struct alignas(8) MpiStatus {
  std::array<int, 16> words{};
};

/// Looked up in the whole process, so that a profiler's wrappers come first.
void* symbol_of(const MpiLibrary& library, const char* name) {
  if (void* found = dlsym(RTLD_DEFAULT, name)) return found;
  throw NoUsableMpi(fmt::format("{} lacks {}. Load an MPI for version 3.0 of the standard or later",
                                library.path, name));
}

/// Its handles are addresses.
Abi<std::uintptr_t> open_mpi_abi(const MpiLibrary& library) {
  const auto address = [&](const char* name) {
    return reinterpret_cast<std::uintptr_t>(symbol_of(library, name));
  };
  return {.world = address("ompi_mpi_comm_world"),
          .byte = address("ompi_mpi_byte"),
          .real = address("ompi_mpi_double"),
          .minimum = address("ompi_mpi_op_min"),
          .no_info = address("ompi_mpi_info_null"),
          .any_source = -1,
          .shared_memory = 0,
          .source_in_status = 0};
}

constexpr Abi<std::uint32_t> kMpichAbi{.world = 0x44000000,
                                       .byte = 0x4c00010d,
                                       .real = 0x4c00080b,
                                       .minimum = 0x58000002,
                                       .no_info = 0x1c000000,
                                       .any_source = -2,
                                       .shared_memory = 1,
                                       .source_in_status = 2};

#if LEARNSWEEP_OTHER_MPI
using OtherHandle = std::conditional_t<sizeof(MPI_Comm) == 4, std::uint32_t, std::uintptr_t>;
static_assert(sizeof(MPI_Request) == sizeof(OtherHandle) &&
              sizeof(MPI_Status) <= sizeof(MpiStatus));

Abi<OtherHandle> other_abi() {
  return {.world = std::bit_cast<OtherHandle, MPI_Comm>(MPI_COMM_WORLD),
          .byte = std::bit_cast<OtherHandle, MPI_Datatype>(MPI_BYTE),
          .real = std::bit_cast<OtherHandle, MPI_Datatype>(MPI_DOUBLE),
          .minimum = std::bit_cast<OtherHandle, MPI_Op>(MPI_MIN),
          .no_info = std::bit_cast<OtherHandle, MPI_Info>(MPI_INFO_NULL),
          .any_source = MPI_ANY_SOURCE,
          .shared_memory = MPI_COMM_TYPE_SHARED,
          .source_in_status = offsetof(MPI_Status, MPI_SOURCE) / sizeof(int),
          .tag_in_status = offsetof(MPI_Status, MPI_TAG) / sizeof(int),
          .any_tag = MPI_ANY_TAG,
          .thread_funneled = MPI_THREAD_FUNNELED};
}
#endif

/// The default error handler ends the job, so no call's result needs a check.
template <class Handle>
class LoadedWorld final : public World {
 public:
  LoadedWorld(MpiLibrary library, Abi<Handle> abi) : library_(std::move(library)), abi_(abi) {}

  [[nodiscard]] const MpiLibrary& library() const override { return library_; }

  Place start() override {
    int provided = 0;
    init_thread_(nullptr, nullptr, abi_.thread_funneled, &provided);
    comm_rank_(abi_.world, &place_.rank);
    comm_size_(abi_.world, &place_.size);
    Handle node = 0;
    comm_split_type_(abi_.world, abi_.shared_memory, 0, abi_.no_info, &node);
    comm_size_(node, &place_.ranks_on_node);
    comm_free_(&node);
    return place_;
  }

  std::string gather(std::string_view own) override {
    std::string all(own.size() * static_cast<std::size_t>(place_.size), '\0');
    const int count = static_cast<int>(own.size());
    allgather_(own.data(), count, abi_.byte, all.data(), count, abi_.byte, abi_.world);
    return all;
  }

  void finish() override { finalize_(); }
  void abort(int exit_code) override { abort_(abi_.world, exit_code); }

  Request send(std::string_view bytes, int rank, int tag) override {
    Handle request = 0;
    isend_(bytes.data(), static_cast<int>(bytes.size()), abi_.byte, rank, tag, abi_.world,
           &request);
    return request;
  }

  Request receive(const Offer& offer, std::span<char> bytes) override {
    auto message = static_cast<Handle>(offer.handle);
    Handle request = 0;
    imrecv_(bytes.data(), static_cast<int>(bytes.size()), abi_.byte, &message, &request);
    return request;
  }

  Request minimum(const double& own, double& least) override {
    Handle request = 0;
    iallreduce_(&own, &least, 1, abi_.real, abi_.minimum, abi_.world, &request);
    return request;
  }

  std::optional<Offer> probe() override {
    int found = 0;
    Handle message = 0;
    MpiStatus status;
    improbe_(abi_.any_source, abi_.any_tag, abi_.world, &found, &message, &status);
    if (found == 0) return std::nullopt;
    int bytes = 0;
    get_count_(&status, abi_.byte, &bytes);
    return Offer{.sender = status.words[abi_.source_in_status],
                 .tag = status.words[abi_.tag_in_status],
                 .bytes = static_cast<std::size_t>(bytes),
                 .handle = message};
  }

  bool finished(Request& request) override {
    auto handle = static_cast<Handle>(request);
    int flag = 0;
    MpiStatus status;
    test_(&handle, &flag, &status);
    request = handle;
    return flag != 0;
  }

 private:
  template <class... Parameters>
  struct Call {
    Call(const MpiLibrary& library, const char* name)
        : function(reinterpret_cast<int (*)(Parameters...)>(symbol_of(library, name))) {}
    void operator()(Parameters... arguments) const { function(arguments...); }
    int (*function)(Parameters...);
  };

  MpiLibrary library_;
  Abi<Handle> abi_;
  Place place_;
  Call<int*, char***, int, int*> init_thread_{library_, "MPI_Init_thread"};
  Call<> finalize_{library_, "MPI_Finalize"};
  Call<Handle, int> abort_{library_, "MPI_Abort"};
  Call<Handle, int*> comm_rank_{library_, "MPI_Comm_rank"};
  Call<Handle, int*> comm_size_{library_, "MPI_Comm_size"};
  Call<Handle, int, int, Handle, Handle*> comm_split_type_{library_, "MPI_Comm_split_type"};
  Call<Handle*> comm_free_{library_, "MPI_Comm_free"};
  Call<const void*, int, Handle, void*, int, Handle, Handle> allgather_{library_, "MPI_Allgather"};
  Call<const void*, void*, int, Handle, Handle, Handle, Handle*> iallreduce_{library_,
                                                                             "MPI_Iallreduce"};
  Call<const void*, int, Handle, int, int, Handle, Handle*> isend_{library_, "MPI_Isend"};
  Call<int, int, Handle, int*, Handle*, MpiStatus*> improbe_{library_, "MPI_Improbe"};
  Call<const MpiStatus*, Handle, int*> get_count_{library_, "MPI_Get_count"};
  Call<void*, int, Handle, Handle*, Handle*> imrecv_{library_, "MPI_Imrecv"};
  Call<Handle*, int*, MpiStatus*> test_{library_, "MPI_Test"};
};

}  // namespace

std::unique_ptr<World> world_of(const Launch& launch) {
  if (launch.kind != Launch::Kind::mpi || launch.is_surely_alone) return nullptr;
  const MpiLibrary library = load_mpi_library(launch);
#if LEARNSWEEP_OTHER_MPI
  if (library.family == MpiFamily::other)
    return std::make_unique<LoadedWorld<OtherHandle>>(library, other_abi());
#endif
  if (library.family == MpiFamily::mpich)
    return std::make_unique<LoadedWorld<std::uint32_t>>(library, kMpichAbi);
  return std::make_unique<LoadedWorld<std::uintptr_t>>(library, open_mpi_abi(library));
}

}  // namespace learnsweep::runner
