// What the public array calls take and return, and the few ways in which they run a kernel.
#pragma once

#include <cstring>
#include <utility>

#include "stablelik/array/block.hpp"
#include "stablelik/array/map.hpp"
#include "stablelik/array/summation.hpp"
#include "stablelik/array/total.hpp"

namespace stablelik::STABLELIK_TARGET::array {

/// An argument of an array call: a view of a value for each record, or one number for them all.
class Input {
 public:
  /// No weights.
  Input() noexcept = default;
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Input(T number) noexcept : number_(static_cast<double>(number)), given_(true) {}
  /// Elements of any real type, `stride` elements apart.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Input(const T* data, std::ptrdiff_t stride = 1) noexcept
      : data_(data),
        stride_(stride * static_cast<std::ptrdiff_t>(sizeof(T))),
        point_([](Operand& operand, const void* first) {
          operand.point_at(static_cast<const T*>(first));
        }),
        given_(data != nullptr) {}
  /// A std::vector, std::array, std::span or the like. Its size is checked against the records'.
  template <class Values, class = decltype(std::declval<const Values&>().size())>
  Input(const Values& values) noexcept : Input(values.data()) {
    size_ = static_cast<std::size_t>(values.size());
  }

  bool given() const noexcept { return given_ || size_ != unknown; }
  bool covers(std::size_t n) const noexcept { return n == 0 || (given_ && size_ >= n); }
  bool starts_at(const void* address) const noexcept { return data_ == address; }

  void describe(Operand& operand, std::size_t n) const noexcept {
    if (point_ == nullptr) return operand.point_at(&number_);
    point_(operand, data_);
    operand.add_axis(n, stride_);
  }

 private:
  static constexpr std::size_t unknown = ~std::size_t{0};

  const void* data_ = nullptr;
  std::ptrdiff_t stride_ = 0;
  void (*point_)(Operand&, const void*) = nullptr;
  std::size_t size_ = unknown;
  double number_ = 0;
  bool given_ = false;
};

/// How a call went. After a failure, everything that it was to write is NaN.
struct Status {
  /// What the argument breaks, such as "must be positive and finite"; null if all is well.
  const char* rule = nullptr;
  const char* argument = nullptr;
  /// The first bad record.
  std::size_t record = 0;
  /// A parameter, and not the data, is at fault: an optimiser may score the point as -infinity.
  bool by_parameter = false;

  bool ok() const noexcept { return rule == nullptr; }
};

/// A weighted, compensated total.
struct Total {
  double value = 0;
  Status status;
};

/// A kernel with its arguments.
template <std::size_t Inputs>
struct Call {
  Kernel kernel;
  std::size_t n;
  const Input (&inputs)[Inputs];
  const Signature& signature;
  Input weights{};  // NOLINT(readability-redundant-member-init): -Wextra wants it.
  const double* table = nullptr;

  /// Writes the kernel's outputs to one pointer, or to a struct's pointers that are not null.
  template <class Fields>
  Status write(const Fields& fields) const noexcept {
    constexpr int count = sizeof(Fields) / sizeof(double*);  // NOLINT(bugprone-sizeof-expression)
    double* columns[count];
    std::memcpy(static_cast<void*>(columns), static_cast<const void*>(&fields), sizeof columns);
    Output outputs[max_outputs];
    Status status;
    for (int i = 0; i < kernel.outputs; ++i) {
      outputs[i].data = columns[i];
      if (columns[i] != nullptr && status.ok()) status = check_apart(columns[i]);
    }
    if (status.ok()) status = run([&](const Job& job) { return map(job, outputs); });
    if (!status.ok()) fill(columns, 0, kernel.outputs, not_a_number);
    fill(columns, kernel.outputs, count, 0);
    return status;
  }

  /// The total of the first output. It allocates 16 bytes for each `chunk_size` records.
  Total add_up() const {
    Total result;
    result.status = run([&](const Job& job) { return total(job, 1, &result.value); });
    if (!result.status.ok()) result.value = not_a_number;
    return result;
  }

 private:
  template <class Driver>
  Status run(const Driver& driver) const {
    constexpr const char* too_short = "must have a value for each record";
    Operand operands[Inputs + 1];
    for (std::size_t i = 0; i < Inputs; ++i) {
      if (!inputs[i].covers(n)) return {too_short, signature.inputs[i].name};
      inputs[i].describe(operands[i], n);
    }
    Job job{&kernel, operands, n, table, nullptr, &summation};
    if (weights.given()) {
      if (!weights.covers(n)) return {too_short, "weights"};
      weights.describe(operands[Inputs], n);
      job.weights = &operands[Inputs];
    }
    const auto [record, violation] = driver(job);
    if (violation.rule == nullptr) return {};
    const char* argument =
        violation.input == kernel.inputs ? "weights" : signature.inputs[violation.input].name;
    return {violation.rule, argument, record, violation.by_parameter};
  }

  /// A model's kernel reads its inputs again after writing, so only plain functions work in place.
  Status check_apart(const double* column) const noexcept {
    constexpr const char* rule = "must not also be an output";
    if (weights.starts_at(column)) return {rule, "weights"};
    for (std::size_t i = 0; i < Inputs && kernel.diagnose != nullptr; ++i) {
      if (inputs[i].starts_at(column)) return {rule, signature.inputs[i].name};
    }
    return {};
  }

  void fill(double* const* columns, int first, int last, double value) const noexcept {
    for (int i = first; i < last; ++i) {
      for (std::size_t at = 0; at < n && columns[i] != nullptr; ++at) columns[i][at] = value;
    }
  }
};

/// Runs a function that marks what is outside its domain with NaN.
template <std::size_t Inputs, class Fields>
void apply(const Kernel& kernel, std::size_t n, const Input (&inputs)[Inputs],
           const Fields& out) noexcept {
  static constexpr Signature unnamed{};
  Call<Inputs>{kernel, n, inputs, unnamed}.write(out);
}
inline void apply(const Kernel& kernel, std::size_t n, Input x, double* out) noexcept {
  const Input inputs[] = {x};
  apply(kernel, n, inputs, out);
}

/// The weighted, compensated sum of n terms.
inline Total sum(std::size_t n, Input x, Input weights = {}) {
  static constexpr Signature signature{{{"x"}}};
  return Call<1>{identity_kernel, n, {x}, signature, weights}.add_up();
}

}  // namespace stablelik::STABLELIK_TARGET::array
