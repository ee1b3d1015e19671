/* The name and type of an input, an output or any other value. */
#ifndef TENONRT_CXX_SPEC_HPP
#define TENONRT_CXX_SPEC_HPP

#include "tenonrt/cxx/tensor.hpp"

namespace tenonrt::spec {

/* The sizes that a dynamic dim admits, both ends included. */
struct Range {
  static constexpr int64_t kUnbounded = TN_UNBOUNDED;
  int64_t min = 0, max = kUnbounded;
};

struct TensorSpec {
  static constexpr int64_t kDynamicDim = TN_DYNAMIC;

  std::string name = {};
  DType dtype = DType::Float32;
  std::vector<int64_t> dims = {};
  /* Each of these has an entry for every dim, or none. Dims of one name have one size. */
  std::vector<std::string> dim_names = {};
  std::vector<Range> ranges = {};
  bool has_rank = true;
  /* Only read back: ONNX's spelling, such as "seq(tensor(float))". */
  std::string type = {};

  static TensorSpec from_c(const tn_spec *spec) {
    TensorSpec result{tn_spec_name(spec), static_cast<DType>(tn_spec_dtype(spec))};
    result.has_rank = tn_spec_rank(spec) != TN_UNKNOWN_RANK;
    result.type = tn_spec_type(spec);
    for (int index = 0; index < tn_spec_rank(spec); index++) {
      const tn_axis &axis = tn_spec_axes(spec)[index];
      result.dims.push_back(axis.size);
      result.dim_names.emplace_back(axis.name);
      result.ranges.push_back(axis.ranged ? Range{axis.min, axis.max} : Range{});
    }
    return result;
  }

  /* The tensors' dtypes and dims. Those that `names` does not reach are "input_<k>". */
  static std::vector<TensorSpec> from_tensors(Span<const Tensor> tensors,
                                              Span<const std::string> names = {}) {
    detail::require(names.size() <= tensors.size(), "there are more names than tensors");
    return detail::generate(tensors.size(), [&](size_t index) {
      return TensorSpec{index < names.size() ? names[index] : "input_" + std::to_string(index),
                        tensors[index].dtype(), tensors[index].shape()};
    });
  }
};

}  // namespace tenonrt::spec

namespace tenonrt::detail {

inline spec::TensorSpec take_spec(tn_spec *spec) {
  return spec::TensorSpec::from_c(SharedSpec(spec).get());
}

inline SharedSpec make_spec(const spec::TensorSpec &spec) {
  require(spec.dim_names.empty() || spec.dim_names.size() == spec.dims.size(),
          "dim_names needs an entry for every dim, \"\" for one without a name");
  require(spec.ranges.empty() || spec.ranges.size() == spec.dims.size(),
          "ranges needs an entry for every dim, {} for one without a range");
  const auto axes = generate(spec.dims.size(), [&](size_t axis) {
    const spec::Range range = spec.ranges.empty() ? spec::Range{} : spec.ranges[axis];
    return tn_axis{spec.dims[axis], spec.dim_names.empty() ? "" : spec.dim_names[axis].c_str(),
                   range.min != 0 || range.max != spec::Range::kUnbounded, range.min, range.max};
  });
  return SharedSpec(call(tn_spec_new, spec.name.c_str(), static_cast<tn_dtype>(spec.dtype),
                         spec.has_rank ? rank_of(spec.dims) : TN_UNKNOWN_RANK, axes.data()));
}

class CSpecs {
 public:
  explicit CSpecs(Span<const spec::TensorSpec> specs)
      : owners_(map(specs, make_spec)), items_(handles(owners_)) {}
  tn_spec *const *data() const { return items_.data(); }

 private:
  std::vector<SharedSpec> owners_;
  std::vector<tn_spec *> items_;
};

}  // namespace tenonrt::detail

#endif
