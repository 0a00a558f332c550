// A model's kernel over Python arguments: its outputs for every record, or their totals.
#include <optional>

#include "broadcast.hpp"
#include "stablelik/array/map.hpp"
#include "stablelik/array/total.hpp"

namespace stablelik {
namespace {

using namespace STABLELIK_TARGET;

/// Raised with the input's position, the record's index and the rule.
PyObject* bad_record = nullptr;

/// Lets other Python threads run, unless the work is shorter than handing over would be.
template <class Work>
Status without_gil(std::size_t records, const Work& work) {
  std::optional<py::gil_scoped_release> release;
  if (records > block_size) release.emplace();
  return work();
}

/// The arguments that map and total share. See _core.pyi for their meaning.
class Call {
 public:
  Broadcast arguments;
  Job job;

  /// Tells whether the arguments are plain, and the job ready to run.
  bool prepare(const py::capsule& kernel, const py::tuple& inputs, py::handle weights,
               py::handle score, py::handle table, bool checked) {
    static const auto* const summation = static_cast<const Summation*>(find_table("summation"));
    job.kernel = kernel.get_pointer<const Kernel>();
    job.inputs = arguments.operands;
    job.summation = summation;
    if (inputs.size() != static_cast<std::size_t>(job.kernel->inputs)) {
      throw py::type_error("the kernel takes another number of inputs");
    }
    for (const py::handle input : inputs) {
      if (!arguments.add(input.ptr())) return false;
    }
    if (!weights.is_none()) {
      if (!arguments.add(weights.ptr())) return false;
      job.weights = &arguments.operands[job.kernel->inputs];
    }
    if (!checked && arguments.is_square()) return false;
    job.records = arguments.finish();
    if (!score.is_none()) {
      score_ = score.cast<double>();
      job.bad_parameter_score = &score_;
    }
    if (!table.is_none()) {
      table_ = owned(PyArray_FROM_OTF(table.ptr(), NPY_DOUBLE, NPY_ARRAY_IN_ARRAY));
      job.table = data_of(table_);
    }
    return true;
  }

  /// An array over the first `ndim` axes.
  py::object new_array(int ndim) {
    return owned(PyArray_SimpleNew(ndim, arguments.shape, NPY_DOUBLE));
  }

  static double* data_of(const py::object& array) {
    return static_cast<double*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
  }

  void raise_for(const Status& status) const {
    if (status.ok()) return;
    if (status.violation.rule == nullptr) {
      if (PyUFunc_GiveFloatingpointErrors("cell_derivatives", NPY_FPE_INVALID) == 0) return;
    } else {
      const py::tuple details = py::make_tuple(
          status.violation.input, arguments.index_of(status.record), status.violation.rule);
      PyErr_SetObject(bad_record, details.ptr());
    }
    throw py::error_already_set();
  }

 private:
  double score_ = 0;
  py::object table_;
};

py::object map_records(const py::capsule& kernel, const py::tuple& inputs, py::handle weights,
                       py::handle score, py::handle table, bool checked, unsigned wanted) {
  Call call;
  if (!call.prepare(kernel, inputs, weights, score, table, checked)) return py::none();
  Output outputs[max_outputs];
  py::object arrays[max_outputs];
  for (int i = 0; i < call.job.kernel->outputs; ++i) {
    if ((wanted >> i & 1) == 0) continue;
    arrays[i] = call.new_array(call.arguments.ndim);
    outputs[i].data = Call::data_of(arrays[i]);
  }
  call.raise_for(without_gil(call.job.records, [&] { return map(call.job, outputs); }));
  py::list results;
  for (py::object& array : arrays) {
    if (!array) continue;
    results.append(owned(PyArray_Return(reinterpret_cast<PyArrayObject*>(array.release().ptr()))));
  }
  return std::move(results);
}

py::object total_records(const py::capsule& kernel, const py::tuple& inputs, py::handle weights,
                         py::handle score, py::handle table, bool checked, unsigned data,
                         int summed, bool with_errors) {
  Call call;
  if (!call.prepare(kernel, inputs, weights, score, table, checked)) return py::none();
  const int count = call.job.kernel->inputs;
  if (call.job.weights != nullptr && data != 0 && call.arguments.ndim_of(count) > 0) {
    summed = std::max(summed, 1);  // a weight belongs to a record
  }
  for (int i = 0; i < count; ++i) {
    if ((data >> i & 1) != 0) summed = std::max(summed, call.arguments.ndim_of(i));
  }
  const int kept = call.arguments.ndim - summed;
  const std::size_t rows = call.arguments.size(0, kept);

  double one_sum = 0;
  const py::object sums = kept > 0 || with_errors ? call.new_array(kept) : py::object();
  const py::object errors = with_errors ? call.new_array(kept) : py::object();
  double* sum_data = sums ? Call::data_of(sums) : &one_sum;
  double* error_data = errors ? Call::data_of(errors) : nullptr;
  call.raise_for(
      without_gil(call.job.records, [&] { return total(call.job, rows, sum_data, error_data); }));
  if (with_errors) return py::make_tuple(sums, errors);
  return sums ? sums : py::float_(one_sum);
}

const Binding binding([](py::module_& module) {
  bad_record = PyErr_NewException("stablelik._core.BadRecord", nullptr, nullptr);
  module.attr("BadRecord") = py::handle(bad_record);
  module.def("kernel", [](const char* name) { return py::capsule(&find_kernel(name)); });
  module.def("map", map_records);
  module.def("total", total_records);
});

}  // namespace
}  // namespace stablelik
