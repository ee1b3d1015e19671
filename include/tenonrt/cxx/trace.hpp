/* Graphs from functions: trace, and compile. See trace.h and compile.h. */
#ifndef TENONRT_CXX_TRACE_HPP
#define TENONRT_CXX_TRACE_HPP

#include "tenonrt/cxx/model.hpp"

namespace tenonrt {
namespace graph {

struct TraceOptions {
  bool run_transforms = true;
  bool bake = true; /* Finalizes the graph, which then refuses edits. */
  bool shape_fixation = true;
  StreamOrDevice place = {};
  Precision precision = Precision::High;
};

/* Runs the function once, on stand-ins for the inputs, and gives the operators that it applied. */
inline ModelGraph trace(const TraceFunction &function, Span<const spec::TensorSpec> signature,
                        std::string_view graph_name = "traced_model",
                        Span<const std::string> output_names = {},
                        const TraceOptions &options = {}) {
  const std::string name(graph_name);
  const auto outputs = detail::c_strings(output_names);
  auto translated = detail::defaults<tn_trace_options>();
  translated.name = name.c_str();
  translated.output_names = outputs.data();
  translated.output_name_count = outputs.size();
  translated.skip_transforms = !options.run_transforms;
  translated.skip_shape_fixation = !options.shape_fixation;
  translated.skip_bake = !options.bake;
  translated.precision = static_cast<tn_precision>(options.precision);
  translated.place = options.place.get();
  return ModelGraph::adopt(detail::call(tn_trace, detail::call_function, detail::as_user(function),
                                        detail::CSpecs(signature).data(), signature.size(),
                                        &translated));
}

/* Likewise for the dtypes and dims of some tensors, whose data is not read. */
inline ModelGraph trace(const TraceFunction &function, const std::vector<Tensor> &tracing_inputs,
                        Span<const std::string> input_names = {},
                        std::string_view graph_name = "traced_model",
                        Span<const std::string> output_names = {},
                        const TraceOptions &options = {}) {
  return trace(function, spec::TensorSpec::from_tensors(tracing_inputs, input_names), graph_name,
               output_names, options);
}

inline constexpr size_t kMaxRecaptures = TN_MAX_RECAPTURES;

enum class CaptureState {
  Pending = TN_CAPTURE_PENDING,
  Compiled = TN_CAPTURE_COMPILED,
  Fallback = TN_CAPTURE_FALLBACK,
};

struct CaptureOptions {
  bool run_transforms = true;
  bool bake = true;
  bool specialize = false;
  std::vector<DynamicAxis> dynamic_axes = {};
  StreamOrDevice place = {};
  Precision precision = Precision::Highest;
  /* Hears why the function falls back. Without it, a line goes to stderr. */
  std::function<void(const Error &)> on_fallback = {};
};

/* Called as the function is, with its results and its exceptions. Move-only. */
class CompiledFunction {
 public:
  CompiledFunction(TraceFunction function, Span<const spec::TensorSpec> signature,
                   const CaptureOptions &options) {
    const detail::CSpecs specs(signature);
    const auto axes = detail::handles(options.dynamic_axes);
    auto translated = detail::defaults<tn_capture_options>();
    translated.skip_transforms = !options.run_transforms;
    translated.skip_bake = !options.bake;
    translated.specialize = options.specialize;
    translated.dynamic_axes = axes.data();
    translated.dynamic_axis_count = axes.size();
    translated.place = options.place.get();
    translated.has_precision = true;
    translated.precision = static_cast<tn_precision>(options.precision);
    translated.on_fallback = options.on_fallback ? report : nullptr;
    compiled_.reset(
        detail::call(tn_compile, enter, new Callbacks{std::move(function), options.on_fallback},
                     detail::destroy<Callbacks>, specs.data(), signature.size(), &translated));
  }

  std::vector<Tensor> operator()(Span<const Tensor> inputs) const {
    tn_data_list results = detail::call(tn_compiled_call, get(), detail::lend_data(inputs).data(),
                                        inputs.size(), nullptr);
    const detail::Unique<tn_data_list> owner(
        &results, [](tn_data_list *list) { tn_data_list_release(*list); });
    return detail::borrow_data(results.items, results.count);
  }

  tn_compiled *get() const {
    detail::require(compiled_ != nullptr, "this function has been moved from");
    return compiled_.get();
  }

  CaptureState state() const { return static_cast<CaptureState>(tn_compiled_state(get())); }
  size_t recaptures() const { return tn_compiled_recaptures(get()); }
  void reset() { check(tn_compiled_reset(get())); }
  ModelGraph take_graph() { return ModelGraph::adopt(detail::call(tn_compiled_take_graph, get())); }

 private:
  struct Callbacks {
    TraceFunction function;
    std::function<void(const Error &)> on_fallback;
  };

  static tn_error *enter(void *user, tn_data *const *inputs, size_t count, tn_returns *returns) {
    return detail::call_function(&static_cast<Callbacks *>(user)->function, inputs, count, returns);
  }

  static tn_error *report(void *user, const tn_error *reason) {
    return guard([&] { static_cast<Callbacks *>(user)->on_fallback(detail::copy_error(reason)); });
  }

  detail::Unique<tn_compiled> compiled_{nullptr, tn_compiled_release};
};

/* Without a signature, the first call's tensors give one. */
inline CompiledFunction compile(TraceFunction function, Span<const spec::TensorSpec> signature = {},
                                const CaptureOptions &options = {}) {
  return {std::move(function), signature, options};
}
inline CompiledFunction compile(TraceFunction function, const CaptureOptions &options) {
  return {std::move(function), {}, options};
}

}  // namespace graph

using graph::compile;
using graph::CompiledFunction;
using graph::ModelGraph;
using graph::trace;

inline bool is_tracing() { return tn_is_tracing(); }

}  // namespace tenonrt

#endif
