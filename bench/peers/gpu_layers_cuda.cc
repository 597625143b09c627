#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <array>
#include <memory>

#include "bench/programs/gpu_layers.h"

namespace layers {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr size_t kMaxWorkspaceBytes = size_t{1} << 30;

void expect(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}
void expect(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}
void expect(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

template <class Object, class Status>
std::shared_ptr<Object> create(Status (*make)(Object**), Status (*destroy)(Object*)) {
  Object* object = nullptr;
  expect(make(&object));
  return {object, destroy};
}

using DeviceMemory = std::shared_ptr<void>;

DeviceMemory allocate(size_t bytes) {
  void* memory = nullptr;
  expect(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

// A tensor on the device, whose axes are stored in another order than the problem's.
class Operand {
 public:
  using Order = std::array<size_t, 4>;

  Operand(const std::vector<float>& values, weft::Shape shape, const Order& order = {0, 1, 2, 3})
      : shape_(std::move(shape)), count_(values.size()), memory_(allocate(bytes())) {
    int64_t stride = 1;
    for (size_t i = 4; i-- > 0; stride *= shape_[order[i]]) strides_[order[i]] = stride;
    std::vector<float> stored(count_);
    for (size_t i = 0; i < count_; ++i) stored[place_of(i)] = values[i];
    expect(cudaMemcpy(data(), stored.data(), bytes(), cudaMemcpyHostToDevice));
  }

  float* data() const { return static_cast<float*>(memory_.get()); }

  std::vector<float> read() const {
    std::vector<float> stored(count_);
    expect(cudaMemcpy(stored.data(), data(), bytes(), cudaMemcpyDeviceToHost));
    std::vector<float> values(count_);
    for (size_t i = 0; i < count_; ++i) values[i] = stored[place_of(i)];
    return values;
  }

 private:
  size_t bytes() const { return count_ * sizeof(float); }

  size_t place_of(size_t position) const {
    auto rest = static_cast<int64_t>(position);
    int64_t place = 0;
    for (size_t axis = 4; axis-- > 0; rest /= shape_[axis]) {
      place += rest % shape_[axis] * strides_[axis];
    }
    return static_cast<size_t>(place);
  }

  weft::Shape shape_;
  std::array<int64_t, 4> strides_{};
  size_t count_;
  DeviceMemory memory_;
};

std::function<void()> queued(const std::function<void()>& launch) {
  return [launch] {
    for (int i = 0; i < kQueuedRuns; ++i) launch();
    expect(cudaDeviceSynchronize());
  };
}

int narrow(int64_t value) { return static_cast<int>(value); }

class Convolution {
 public:
  Convolution(const Problem& problem, cudnnTensorFormat_t format)
      : op_(problem.op),
        shapes_(problem),
        x_(problem.x, shapes_.x, image_order(format)),
        w_(problem.w, shapes_.w, filter_order(format)),
        y_(problem.dy, shapes_.y, image_order(format)),
        x_desc_(describe_image(shapes_.x, format)),
        y_desc_(describe_image(shapes_.y, format)) {
    const weft::Shape& w = shapes_.w;
    expect(cudnnSetFilter4dDescriptor(w_desc_.get(), CUDNN_DATA_FLOAT, format, narrow(w[3]),
                                      narrow(w[2]), narrow(w[0]), narrow(w[1])));
    const int pad = narrow(problem.layer.pad());
    const int stride = narrow(problem.layer.stride);
    expect(cudnnSetConvolution2dDescriptor(desc_.get(), pad, pad, stride, stride, 1, 1,
                                           CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    expect(cudnnSetConvolutionGroupCount(desc_.get(), narrow(problem.layer.groups)));
    expect(cudnnSetConvolutionMathType(desc_.get(), CUDNN_FMA_MATH));  // no TF32
  }

  int algorithm_count() const {
    if (op_ == Op::kConv) return CUDNN_CONVOLUTION_FWD_ALGO_COUNT;
    if (op_ == Op::kConvInputGradient) return CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT;
    return CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT;
  }

  cudnnStatus_t workspace_bytes(int algorithm, size_t* bytes) const {
    if (op_ == Op::kConv) {
      return cudnnGetConvolutionForwardWorkspaceSize(
          handle_.get(), x_desc_.get(), w_desc_.get(), desc_.get(), y_desc_.get(),
          static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), bytes);
    }
    if (op_ == Op::kConvInputGradient) {
      return cudnnGetConvolutionBackwardDataWorkspaceSize(
          handle_.get(), w_desc_.get(), y_desc_.get(), desc_.get(), x_desc_.get(),
          static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), bytes);
    }
    return cudnnGetConvolutionBackwardFilterWorkspaceSize(
        handle_.get(), x_desc_.get(), y_desc_.get(), desc_.get(), w_desc_.get(),
        static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm), bytes);
  }

  cudnnStatus_t launch(int algorithm, void* workspace, size_t bytes) const {
    if (op_ == Op::kConv) {
      return cudnnConvolutionForward(handle_.get(), &kOne, x_desc_.get(), x_.data(), w_desc_.get(),
                                     w_.data(), desc_.get(),
                                     static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), workspace,
                                     bytes, &kZero, y_desc_.get(), y_.data());
    }
    if (op_ == Op::kConvInputGradient) {
      return cudnnConvolutionBackwardData(handle_.get(), &kOne, w_desc_.get(), w_.data(),
                                          y_desc_.get(), y_.data(), desc_.get(),
                                          static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm),
                                          workspace, bytes, &kZero, x_desc_.get(), x_.data());
    }
    return cudnnConvolutionBackwardFilter(handle_.get(), &kOne, x_desc_.get(), x_.data(),
                                          y_desc_.get(), y_.data(), desc_.get(),
                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm),
                                          workspace, bytes, &kZero, w_desc_.get(), w_.data());
  }

  std::vector<float> result() const {
    return (op_ == Op::kConv ? y_ : op_ == Op::kConvInputGradient ? x_ : w_).read();
  }

 private:
  static Operand::Order image_order(cudnnTensorFormat_t format) {
    return format == CUDNN_TENSOR_NHWC ? Operand::Order{0, 1, 2, 3} : Operand::Order{0, 3, 1, 2};
  }
  static Operand::Order filter_order(cudnnTensorFormat_t format) {
    return format == CUDNN_TENSOR_NHWC ? Operand::Order{3, 0, 1, 2} : Operand::Order{3, 2, 0, 1};
  }
  static std::shared_ptr<cudnnTensorStruct> describe_image(const weft::Shape& shape,
                                                           cudnnTensorFormat_t format) {
    auto desc = create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    expect(cudnnSetTensor4dDescriptor(desc.get(), format, CUDNN_DATA_FLOAT, narrow(shape[0]),
                                      narrow(shape[3]), narrow(shape[1]), narrow(shape[2])));
    return desc;
  }

  Op op_;
  Shapes shapes_;
  Operand x_;
  Operand w_;
  Operand y_;
  std::shared_ptr<cudnnContext> handle_ = create(cudnnCreate, cudnnDestroy);
  std::shared_ptr<cudnnTensorStruct> x_desc_;
  std::shared_ptr<cudnnTensorStruct> y_desc_;
  std::shared_ptr<cudnnFilterStruct> w_desc_ =
      create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  std::shared_ptr<cudnnConvolutionStruct> desc_ =
      create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
};

}  // namespace

std::optional<std::string> start_cuda(const std::string& device_name) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return std::nullopt;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    expect(cudaGetDeviceProperties(&properties, device));
    if (device_name != properties.name) continue;
    expect(cudaSetDevice(device));
    int cublas_version = 0;
    expect(cublasGetVersion(create(cublasCreate, cublasDestroy).get(), &cublas_version));
    return "cuDNN " + std::to_string(cudnnGetVersion()) + " and cuBLAS " +
           std::to_string(cublas_version);
  }
  return std::nullopt;
}

std::vector<Runner> cudnn_runners(const Problem& problem) {
  const DeviceMemory workspace = allocate(kMaxWorkspaceBytes);
  std::vector<Runner> runners;
  for (const cudnnTensorFormat_t format : {CUDNN_TENSOR_NHWC, CUDNN_TENSOR_NCHW}) {
    const auto conv = std::make_shared<const Convolution>(problem, format);
    for (int algorithm = 0; algorithm < conv->algorithm_count(); ++algorithm) {
      size_t bytes = 0;
      if (conv->workspace_bytes(algorithm, &bytes) != CUDNN_STATUS_SUCCESS ||
          bytes > kMaxWorkspaceBytes ||
          conv->launch(algorithm, workspace.get(), bytes) != CUDNN_STATUS_SUCCESS) {
        continue;
      }
      runners.push_back(
          {(format == CUDNN_TENSOR_NHWC ? "NHWC " : "NCHW ") + std::to_string(algorithm),
           queued([=] { expect(conv->launch(algorithm, workspace.get(), bytes)); }),
           [conv] { return conv->result(); }});
    }
  }
  if (runners.empty()) throw std::runtime_error(name_of(problem) + ": cuDNN has no algorithm");
  return runners;
}

Runner cublas_runner(const Problem& problem) {
  const Shapes shapes(problem);
  const Operand x(problem.x, shapes.x);
  const Operand w(problem.w, shapes.w);
  const Operand y(problem.dy, shapes.y);
  const auto handle = create(cublasCreate, cublasDestroy);
  expect(cublasSetMathMode(handle.get(), CUBLAS_DEFAULT_MATH));  // no TF32
  const int rows = narrow(shapes.x[0] * shapes.x[1] * shapes.x[2]);
  const int depth = narrow(shapes.w[2]);
  const int columns = narrow(shapes.w[3]);
  // cuBLAS is column-major, so it computes the transposed product.
  const auto launch = [=] {
    expect(cublasSgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &kOne,
                       w.data(), columns, x.data(), depth, &kZero, y.data(), columns));
  };
  return {"cublasSgemm", queued(launch), [y] { return y.read(); }};
}

}  // namespace layers
