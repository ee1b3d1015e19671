/* A test harness in which a failure is an exception, so that destructors run. */
#ifndef TENONRT_TESTS_CHECK_HPP
#define TENONRT_TESTS_CHECK_HPP

#include <tenonrt/tenonrt.hpp>

using namespace tenonrt;
using graph::Node;
using graph::Nodes;
using spec::TensorSpec;
using Tensors = std::vector<Tensor>;
using Floats = std::vector<float>;
using Integers = std::vector<int64_t>;
using Names = std::vector<std::string>;

inline std::vector<std::pair<const char *, void (*)()>> all_tests;

#define TEST(name)                                                                  \
  static void name();                                                               \
  static const bool name##_is_listed = (all_tests.emplace_back(#name, name), true); \
  static void name()

#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

/* The expression throws an Error whose message contains the words. */
#define EXPECT_REFUSED(words, ...) \
  expect_refused(TENONRT_TRY(static_cast<void>(__VA_ARGS__)), words, __LINE__)

inline void expect(bool holds, const std::string &what, int line) {
  if (!holds) {
    throw std::logic_error("line " + std::to_string(line) + ": " + what);
  }
}

inline void expect_refused(const Result<void> &result, const std::string &words, int line) {
  expect(!result, "nothing was refused", line);
  const std::string message = result.error().what();
  expect(message.find(words) != std::string::npos, "refused with: " + message, line);
}

/* No std::exception, so nothing but the object itself can bring the number back. */
struct Private {
  int number;
};

template <class Function>
int number_thrown_by(const Function &function) {
  try {
    function();
  } catch (const Private &thrown) {
    return thrown.number;
  }
  return 0;
}

inline Tensor floats(const Floats &values) { return Tensor::from_data(values); }
inline Floats read(const Tensor &tensor) { return tensor.item_as_vec<float>(); }

inline graph::TraceOptions as_recorded() {
  graph::TraceOptions options;
  options.run_transforms = options.bake = false;
  return options;
}

/* y = -(relu(x) + abs(x)), with the operators "relu", "abs", "add" and "neg". */
inline ModelGraph diamond() {
  const auto function = [](const Tensors &in) {
    const Tensor left = ops::relu(in[0]);
    return Tensors{-(left + ops::abs(in[0]))};
  };
  ModelGraph model = trace(function, {{"x", DType::Float32, {TensorSpec::kDynamicDim}, {"n"}}},
                           "diamond", {"y"}, as_recorded());
  for (const Node &node : model.find_nodes([](const Node &any) { return any.in_degree() > 0; })) {
    model.rename_node(node, tn_op_function_name(tn_node_code(node.get())));
  }
  return model;
}

#endif
