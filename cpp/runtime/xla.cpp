// One handler runs any kernel. It uses only the part of XLA's C interface that every version has,
// so it works with other releases of jaxlib than the one whose header it was built with.
//
// Attributes: `kernel`; `names`, the inputs' names, a line each; `table`, the position of the input
// that holds rows of intercepts, or -1; `wanted`, a bit for each output.
//
// Each input has the results' axes, of length 1 where it repeats. The intercepts have one more.
// Doubles may come as uint16 with a last axis of 4, which is how they pass through 32-bit JAX.
#include "xla.hpp"

#ifdef STABLELIK_HAS_XLA
#include <xla/ffi/api/c_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "registry.hpp"
#include "stablelik/array/hoisting.hpp"

namespace stablelik {
namespace {

using namespace STABLELIK_TARGET;

/// The product of the lengths of the first `axes` axes.
std::size_t size(const XLA_FFI_Buffer& buffer, std::int64_t axes) {
  return std::accumulate(buffer.dims, buffer.dims + axes, std::int64_t{1}, std::multiplies<>());
}

/// Calls visit(pointer) with the buffer's elements in their own type.
template <class Visit>
void visit_elements(const XLA_FFI_Buffer& buffer, const Visit& visit) {
  switch (buffer.dtype) {
    case XLA_FFI_DataType_F64:
    case XLA_FFI_DataType_U16:
      return visit(static_cast<const double*>(buffer.data));
    case XLA_FFI_DataType_F32:
      return visit(static_cast<const float*>(buffer.data));
    case XLA_FFI_DataType_S64:
      return visit(static_cast<const std::int64_t*>(buffer.data));
    case XLA_FFI_DataType_S32:
      return visit(static_cast<const std::int32_t*>(buffer.data));
    case XLA_FFI_DataType_U32:
      return visit(static_cast<const std::uint32_t*>(buffer.data));
    default:
      throw std::invalid_argument("an input has a type that the kernels do not read");
  }
}

/// The shortest decimal that reads back as x.
std::string decimal(double x) {
  char text[32] = {};
  for (int digits = 15; digits <= 17; ++digits) {
    std::snprintf(text, sizeof text, "%.*g", digits, x);
    if (std::strtod(text, nullptr) == x) break;
  }
  return text;
}

class XlaCall {
 public:
  explicit XlaCall(const XLA_FFI_CallFrame& frame) : frame_(frame), shape_(result(0)) {}

  void run() {
    const Kernel& kernel = find_kernel(text(kernel_attribute).c_str());
    Job job{&kernel, operands_, size(shape_, shape_.rank)};
    if (job.records == 0) return;
    job.bad_parameter_score = &not_a_number;
    for (int i = 0; i < kernel.inputs; ++i) {
      if (i == number(table_attribute)) {
        read_intercepts(input(i));
        job.table = table_.data();
        broadcast(operands_[i], row_starts_.data(), input(i));
      } else {
        visit_elements(input(i), [&](auto* data) { broadcast(operands_[i], data, input(i)); });
      }
    }
    Output outputs[max_outputs];
    for (int i = 0, given = 0; i < kernel.outputs; ++i) {
      if ((number(wanted_attribute) >> i & 1) == 0) continue;
      const bool single = shape_.dtype == XLA_FFI_DataType_F32;
      outputs[i] = {result(given++).data, single ? 4 : 8, single};
    }
    const JobStatus status =
        with_hoisting(job, [&](const Job& each) { return map(each, outputs); });
    if (status.violation.rule != nullptr) throw std::domain_error(describe(status));
  }

 private:
  /// XLA sorts the attributes by name.
  enum Attribute : std::uint8_t {
    kernel_attribute,
    names_attribute,
    table_attribute,
    wanted_attribute
  };

  std::string text(Attribute attribute) const {
    const auto& span = *static_cast<const XLA_FFI_ByteSpan*>(frame_.attrs.attrs[attribute]);
    return {span.ptr, span.len};
  }
  std::int32_t number(Attribute attribute) const {
    const auto& scalar = *static_cast<const XLA_FFI_Scalar*>(frame_.attrs.attrs[attribute]);
    return *static_cast<const std::int32_t*>(scalar.value);
  }
  const XLA_FFI_Buffer& input(int i) const {
    return *static_cast<const XLA_FFI_Buffer*>(frame_.args.args[i]);
  }
  const XLA_FFI_Buffer& result(int i) const {
    return *static_cast<const XLA_FFI_Buffer*>(frame_.rets.rets[i]);
  }

  template <class T>
  void broadcast(Operand& operand, const T* data, const XLA_FFI_Buffer& own) const {
    operand.point_at(data, conversion_of<T>());
    auto stride = static_cast<std::ptrdiff_t>(size(own, shape_.rank) * sizeof(T));
    for (std::int64_t axis = 0; axis < shape_.rank; ++axis) {
      stride /= own.dims[axis];
      operand.add_axis(shape_.dims[axis], own.dims[axis] == 1 ? 0 : stride);
    }
  }

  /// The table and the rows' starts, as OrdinalEnds takes them. They are found here because vmap
  /// adds rows that Python never sees.
  void read_intercepts(const XLA_FFI_Buffer& intercepts) {
    const std::size_t rows = size(intercepts, shape_.rank), count = intercepts.dims[shape_.rank];
    visit_elements(intercepts, [&](auto* data) { table_.assign(data, data + rows * count); });
    table_.push_back(0);  // an open end reads the first entry
    for (std::size_t row = 0; row < rows; ++row) {
      const double *first = &table_[row * count], *last = first + count;
      const bool valid = std::all_of(first, last, [](double x) { return std::isfinite(x); }) &&
                         std::is_sorted(first, last, std::greater<>());
      row_starts_.push_back(valid ? static_cast<double>(row * count) : -1);
    }
  }

  /// As in "level[3] is 7: it must be ...".
  std::string describe(const JobStatus& status) const {
    std::string name = text(names_attribute);
    for (int i = 0; i < status.violation.input; ++i) name.erase(0, name.find('\n') + 1);
    name = name.substr(0, name.find('\n'));

    std::string index;
    std::size_t record = status.record;
    for (std::int64_t axis = shape_.rank - 1; axis >= 0; --axis) {
      if (input(status.violation.input).dims[axis] > 1) {
        index.insert(0, std::to_string(record % shape_.dims[axis]) + (index.empty() ? "" : ", "));
      }
      record /= shape_.dims[axis];
    }

    Reader reader;
    const std::string value =
        decimal(*reader.read(operands_[status.violation.input], status.record, 1, 1));
    return name + (index.empty() ? "" : "[" + index + "]") + " is " + value + ": it " +
           status.violation.rule;
  }

  const XLA_FFI_CallFrame& frame_;
  const XLA_FFI_Buffer& shape_;
  Operand operands_[max_inputs];
  std::vector<double> table_, row_starts_;
};

/// XLA asks for the interface's version when the handler is registered, and accepts a range that
/// moves with its own. Minor versions only add fields, so the answer is the asker's minor version.
/// Before jaxlib 0.8.1 the asker does not tell its own, which is 1.
void report_version(const XLA_FFI_CallFrame& frame) noexcept {
  auto* metadata = reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame.extension_start)->metadata;
  const int minor = frame.api == nullptr ? 1 : frame.api->api_version.minor_version;
  metadata->api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR, minor};
  metadata->traits = 0;
}

XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) noexcept {
  if (frame->extension_start != nullptr &&
      frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    report_version(*frame);
    return nullptr;
  }
  try {
    const DefaultArithmetic arithmetic;  // XLA's threads flush subnormal intercepts to zero
    XlaCall(*frame).run();
    return nullptr;
  } catch (const std::exception& error) {
    XLA_FFI_Error_Create_Args details{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, error.what(),
                                      XLA_FFI_Error_Code_INVALID_ARGUMENT};
    return frame->api->XLA_FFI_Error_Create(&details);
  }
}

}  // namespace
}  // namespace stablelik

void* stablelik::xla_handler() noexcept { return reinterpret_cast<void*>(handle); }
#else
void* stablelik::xla_handler() noexcept { return nullptr; }
#endif
