// DLPack in and out. dlpack_numpy_test.py checks the layout of the structs against numpy.
#include <weft/dlpack.h>

#include <cstring>

#include "capi/dlpack_abi.h"
#include "tests/api/fixture.h"

namespace weft_test {
namespace {

namespace dl = weft::capi::dl;

// What another library would hand over: [2,3] floats, whose deleter counts its calls.
struct Foreign {
  Foreign() {
    managed.major_version = 1;
    managed.owner = this;
    managed.deleter = [](dl::Versioned* self) { ++static_cast<Foreign*>(self->owner)->deletions; };
    managed.view = {values, dl::kCpu, 0, 2, dl::kFloat, 32, 1, shape, nullptr, 0};
  }
  weft_error* give(const weft::Context& context, weft::Tensor& tensor) {
    auto* source = reinterpret_cast<DLManagedTensorVersioned*>(&managed);
    return weft_tensor_from_dlpack(context, source, tensor.put());
  }

  float values[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  int64_t shape[2] = {2, 3};
  dl::Versioned managed{};
  int deletions = 0;
};

using Exported = std::unique_ptr<dl::Versioned, void (*)(dl::Versioned*)>;

Exported export_tensor(const weft::Tensor& tensor) {
  DLManagedTensorVersioned* result = nullptr;
  weft::check(weft_tensor_to_dlpack(tensor, &result));
  auto* managed = reinterpret_cast<dl::Versioned*>(result);
  return {managed, managed->deleter};
}

TEST_CASE("dlpack: an import shares memory, follows strides, and is given back once") {
  for (const Backend& backend : backends()) {
    Foreign foreign;
    const int64_t strides[2] = {1, 2};
    foreign.managed.view.strides = strides;
    foreign.managed.view.byte_offset = 2 * sizeof(float);
    weft::Tensor tensor;
    weft::check(foreign.give(backend.context, tensor));
    CHECK(weft_tensor_is_writable(tensor) == 1);
    foreign.values[2] = 20;
    CHECK(mismatch(download(tensor), f32({2, 3}, {20, 4, 6, 3, 5, 7})) == "");
    CHECK(foreign.deletions == 0);
    tensor = {};
    CHECK(foreign.deletions == 1);
  }
}

TEST_CASE("dlpack: a read-only or broadcast import is not writable") {
  const int64_t broadcast[2] = {0, 1};
  for (const bool by_flag : {true, false}) {
    Foreign foreign;
    if (by_flag) foreign.managed.flags = dl::kReadOnly;
    if (!by_flag) foreign.managed.view.strides = broadcast;
    weft::Tensor tensor;
    weft::check(foreign.give(backends()[0].context, tensor));
    CHECK(weft_tensor_is_writable(tensor) == 0);
  }
}

TEST_CASE("dlpack: a refusal names its cause, and leaves the source with the caller") {
  static constexpr int64_t kBackwards[2] = {3, -1};
  static constexpr int64_t kHuge[2] = {INT64_MAX, 1};
  const auto refused = [](const char* word, weft_status code, void (*spoil)(dl::Versioned&)) {
    Foreign foreign;
    spoil(foreign.managed);
    weft::Tensor tensor;
    check_error(foreign.give(backends()[0].context, tensor), {"from_dlpack", word}, code);
    CHECK(foreign.deletions == 0);
  };
  refused("2.0", WEFT_ERROR_UNSUPPORTED, [](auto& m) { m.major_version = 2; });
  refused("host memory", WEFT_ERROR_UNSUPPORTED, [](auto& m) { m.view.device_kind = 2; });
  refused("4 lanes", WEFT_ERROR_UNSUPPORTED, [](auto& m) { m.view.lanes = 4; });
  refused("8 bits", WEFT_ERROR_UNSUPPORTED, [](auto& m) { m.view.bits = 8; });
  refused("-1", WEFT_ERROR_INVALID_ARGUMENT, [](auto& m) { m.view.rank = -1; });
  refused("rank limit", WEFT_ERROR_LIMIT, [](auto& m) { m.view.rank = 9; });
  refused("shape", WEFT_ERROR_INVALID_ARGUMENT, [](auto& m) { m.view.shape = nullptr; });
  refused("data", WEFT_ERROR_INVALID_ARGUMENT, [](auto& m) { m.view.data = nullptr; });
  refused("aligned", WEFT_ERROR_INVALID_ARGUMENT, [](auto& m) { m.view.byte_offset = 1; });
  refused("offset", WEFT_ERROR_INVALID_ARGUMENT, [](auto& m) { m.view.byte_offset = UINT64_MAX; });
  refused("negative", WEFT_ERROR_INVALID_ARGUMENT, [](auto& m) { m.view.strides = kBackwards; });
  refused("overflows", WEFT_ERROR_LIMIT, [](auto& m) { m.view.strides = kHuge; });
}

TEST_CASE("dlpack: every dtype, rank and layout makes the round trip, in both forms") {
  Random random(1);
  for (const Backend& backend : backends()) {
    for (const weft_dtype dtype : all_dtypes()) {
      for (const Placement placement : {Placement::kAnyLayout, Placement::kStrided}) {
        const Data data = random.bits(dtype, random.shape(random.integer(0, 4), 0, 3));
        weft::Tensor tensor = upload(backend.context, data, placement, random.next());
        DLManagedTensorVersioned* versioned = nullptr;
        weft::check(weft_tensor_to_dlpack(tensor, &versioned));
        tensor = {};
        weft::check(weft_tensor_from_dlpack(backend.context, versioned, tensor.put()));
        DLManagedTensor* legacy = nullptr;
        weft::check(weft_tensor_to_dlpack_legacy(tensor, &legacy));
        tensor = {};
        weft::check(weft_tensor_from_dlpack_legacy(backend.context, legacy, tensor.put()));
        CHECK(mismatch(download(tensor), data, kSameBits) == "");
      }
    }
  }
}

TEST_CASE("dlpack: an op's result cannot be changed through an export") {
  for (const Backend& backend : backends()) {
    weft::Scope scope(backend.context);
    const weft::Tensor x = upload(backend.context, f32({2}, {1, 2}));
    const weft::Tensor y = scope.call(weft_unary, WEFT_NEG, x);
    CHECK(export_tensor(x)->flags == (backend.is_cpu ? 0 : dl::kIsCopy));
    CHECK(export_tensor(y)->flags == (backend.is_cpu ? dl::kReadOnly : dl::kIsCopy));

    DLManagedTensor* legacy = nullptr;
    weft::check(weft_tensor_to_dlpack_legacy(y, &legacy));
    auto* managed = reinterpret_cast<dl::Legacy*>(legacy);
    std::memset(managed->view.data, 0, 2 * sizeof(float));
    managed->deleter(managed);
    CHECK(mismatch(download(y), f32({2}, {-1, -2})) == "");
  }
}

TEST_CASE("a context's release callback comes once, after an export and the last free") {
  struct Host {
    int blocks = 0;
    int releases = 0;
    int blocks_at_release = -1;
  } host;
  weft_context_options options = weft::context_options();
  options.allocator_data = options.release_data = &host;
  options.allocate = [](void* data, size_t bytes, size_t alignment) {
    ++static_cast<Host*>(data)->blocks;
    return operator new(bytes, std::align_val_t{alignment});
  };
  options.free = [](void* data, void* memory, size_t /*bytes*/, size_t alignment) {
    --static_cast<Host*>(data)->blocks;
    operator delete(memory, std::align_val_t{alignment});
  };
  options.release = [](void* data) {
    Host& self = *static_cast<Host*>(data);
    ++self.releases;
    self.blocks_at_release = self.blocks;
  };

  options.device = "abacus";
  CHECK_THROWS_AS(weft::Context::create(options), weft::Error);
  options.device = nullptr;
  Exported exported = export_tensor(upload(weft::Context::create(options), Data(WEFT_F32, {99})));
  CHECK(host.blocks == 1);
  CHECK(host.releases == 0);
  exported.reset();
  CHECK(host.releases == 1);
  CHECK(host.blocks_at_release == 0);
}

}  // namespace
}  // namespace weft_test
