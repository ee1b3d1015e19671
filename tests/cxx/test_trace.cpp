/* Tracing and compiling functions. */
#include "check.hpp"

static_assert(!std::is_copy_constructible_v<ModelGraph> &&
              std::is_nothrow_move_constructible_v<ModelGraph>);
static_assert(!std::is_copy_constructible_v<CompiledFunction> &&
              std::is_nothrow_move_constructible_v<CompiledFunction>);

static Tensors rectify(const Tensors &in) { return {ops::relu(in[0])}; }
static TensorSpec any_vector() { return {"x", DType::Float32, {TensorSpec::kDynamicDim}, {"n"}}; }

TEST(a_trace_of_examples_is_finalized_and_named) {
  const ModelGraph model = trace(rectify, {floats({0, 0})}, {"in"}, "rectifier", {"out"});
  EXPECT(model.is_finalized() && model.name() == "rectifier");
  EXPECT(model.input_names() == Names{"in"} && model.output_names() == Names{"out"});
  EXPECT(read(model.run_by_name({{"in", floats({-1, 2})}})[0]) == Floats{0, 2});
  EXPECT_REFUSED("'in'", model.run({floats({1})}));
}

TEST(arithmetic_on_a_dynamic_dim_is_recorded) {
  const auto function = [](const Tensors &in) {
    const Dim count = in[0].dim(0);
    return Tensors{ops::reshape(in[0] / count, {count / 2, 2})};
  };
  const ModelGraph model = trace(function, {any_vector()});
  EXPECT(model.input_specs()[0].dim_names == Names{"n"});
  const Tensor y = model.run({floats({4, 8, 12, 16})})[0];
  EXPECT(y.shape() == Integers{2, 2} && read(y) == Floats{1, 2, 3, 4});
}

TEST(a_trace_cannot_read_data_or_dynamic_sizes) {
  const auto reads = [](const Tensors &in) { return Tensors{in[0] * in[0].item<float>()}; };
  const auto measures = [](const Tensors &in) { return Tensors{in[0] * in[0].shape()[0]}; };
  EXPECT_REFUSED("trac", trace(reads, {floats({1})}));
  EXPECT_REFUSED("dynamic dim", trace(measures, {any_vector()}));
  EXPECT(read(trace(measures, {floats({0, 0})}).run({floats({1, 2})})[0]) == Floats{2, 4});
  EXPECT_REFUSED("dim_names", trace(rectify, {{"x", DType::Float32, {1, 2}, {"n"}}}));
}

TEST(written_tensors_become_outputs_that_can_be_bound) {
  const Tensor total = floats({1});
  const Tensor scale = floats({2}).as_parameter("scale");
  const auto function = [&](const Tensors &in) { return Tensors{total.add_(in[0]) * scale}; };
  const ModelGraph model = trace(function, {floats({0})}, {}, "sum", {}, as_recorded());
  EXPECT(model.output_names() == Names{"output_0", "state_out_0"});
  EXPECT(model.value("scale").kind() == graph::ValueKind::Weight);
  EXPECT(read(model.run({floats({2})})[0]) == Floats{6} && read(total) == Floats{1});
  model.run({floats({2})}, {{"state_out_0", total}});
  EXPECT(read(total) == Floats{3});
}

TEST(an_exception_comes_back_as_itself) {
  const auto fail = [](const Tensors &) -> Tensors { throw Private{7}; };
  EXPECT(number_thrown_by([&] { trace(fail, {any_vector()}); }) == 7 && !is_tracing());
  EXPECT(number_thrown_by([&] { compile(fail)({floats({1})}); }) == 7);
  ModelGraph model = diamond();
  EXPECT(number_thrown_by([&] { model.insert(fail, model.inputs()); }) == 7);
  const auto refuse = [](const Node &) -> bool { throw Private{8}; };
  EXPECT(number_thrown_by([&] { static_cast<void>(TENONRT_TRY(model.find_nodes(refuse))); }) == 8);
}

TEST(a_compiled_function_captures_widens_and_resets) {
  int entries = 0;
  auto step = compile([&](const Tensors &in) {
    entries++;
    return rectify(in);
  });
  EXPECT(step.state() == graph::CaptureState::Pending);
  step({floats({1})});
  EXPECT(read(step({floats({-1})})[0]) == Floats{0} && entries == 2);
  step({floats({1, 2})});
  EXPECT(read(step({floats({1, -2, 3})})[0]) == Floats{1, 0, 3} && entries == 4);
  EXPECT(step.state() == graph::CaptureState::Compiled && step.recaptures() == 1);
  EXPECT(step.take_graph().input_specs()[0].dims == Integers{TensorSpec::kDynamicDim});
  step({floats({1})});
  step.reset();
  EXPECT(step.state() == graph::CaptureState::Pending);
}

TEST(declared_axes_need_no_recapture) {
  graph::CaptureOptions options;
  options.dynamic_axes = {{0}};
  const CompiledFunction steps[] = {compile(rectify, options), compile(rectify, {any_vector()})};
  for (const CompiledFunction &step : steps) {
    step({floats({1})});
    step({floats({1, 2})});
    EXPECT(step.state() == graph::CaptureState::Compiled && step.recaptures() == 0);
  }
}

TEST(a_function_that_reads_data_falls_back_once) {
  int warnings = 0;
  graph::CaptureOptions options;
  options.on_fallback = [&](const Error &) { warnings++; };
  const auto step =
      compile([](const Tensors &in) { return Tensors{in[0] * in[0].item<float>()}; }, options);
  EXPECT(read(step({floats({2})})[0]) == Floats{4} && read(step({floats({3})})[0]) == Floats{9});
  EXPECT(step.state() == graph::CaptureState::Fallback && warnings == 1);
}
