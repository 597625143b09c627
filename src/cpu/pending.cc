// Weak stand-ins that let the library link while kernels are missing.
#include "src/cpu/kernels.h"
namespace weft::cpu {
[[gnu::weak]] KernelPtr prepare(const Copy&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const Elementwise&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Conv&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const ConvBackpropInput&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const ConvBackpropFilter&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const MatMul&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Pool&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const PoolGrad&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Lrn&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const LrnGrad&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Reduce&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const ArgReduce&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Softmax&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Scan&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const TopK&, const KernelSpec&, const Machine&) { return nullptr; }
[[gnu::weak]] KernelPtr prepare(const Gather&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Scatter&, const KernelSpec&, const Machine&) {
  return nullptr;
}
[[gnu::weak]] KernelPtr prepare(const Resize&, const KernelSpec&, const Machine&) {
  return nullptr;
}
}  // namespace weft::cpu
#include "src/core/error.h"
#include "src/ops/indexing.h"
#include "src/ops/resize.h"
namespace weft {
[[gnu::weak]] Value ops::resize(Builder&, const Value&, const Dims&, const ResizeOptions&) { invalid("missing"); }
[[gnu::weak]] Value ops::gather(Builder&, const Value&, const Value&, int64_t) { invalid("missing"); }
}
