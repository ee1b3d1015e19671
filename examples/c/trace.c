/* Writes relu(x @ weight) as a function, traces it for any number of rows, and saves it as ONNX.
 *
 *     cc trace.c -o trace $(pkg-config --cflags --libs tenonrt)
 *     ./trace model.onnx
 */
#include <stdio.h>
#include <stdlib.h>
#include <tenonrt/tenonrt.h>

static tn_error *apply(tn_op_code code, const tn_argument *inputs, size_t count, tn_tensor **out) {
  tn_application application = {
      .struct_size = sizeof application, .code = code, .inputs = inputs, .input_count = count};
  return tn_apply(&application, out, 1);
}

/* A callback returns its error, and tn_trace hands it on. */
static tn_error *layer(void *weight, tn_data *const *inputs, size_t count, tn_returns *returns) {
  (void)count;
  tn_tensor *product = NULL, *result = NULL;
  tn_error *error =
      apply(TN_OP_MATMUL, (tn_argument[]){{.tensor = inputs[0]}, {.tensor = weight}}, 2, &product);
  error = error ? error : apply(TN_OP_RELU, &(tn_argument){.tensor = product}, 1, &result);
  error = error ? error : tn_return(returns, result);
  tn_tensor_release(result);
  tn_tensor_release(product);
  return error;
}

static tn_error *trace_and_save(const char *path) {
  const float values[2][2] = {{1, -2}, {3, -4}};
  const tn_axis axes[] = {{.size = TN_DYNAMIC, .name = "rows"}, {.size = 2}};
  /* A finalized graph cannot be saved. */
  const tn_trace_options options = {.struct_size = sizeof options, .skip_bake = true};
  tn_tensor *weight = NULL;
  tn_spec *input = NULL;
  tn_graph *graph = NULL;
  tn_error *error = tn_tensor_new(TN_FLOAT32, 2, (int64_t[]){2, 2}, values, &weight);
  error = error ? error : tn_spec_new("x", TN_FLOAT32, 2, axes, &input);
  error = error ? error : tn_trace(layer, weight, &input, 1, &options, &graph);
  error = error ? error : tn_graph_save(graph, path, NULL);
  tn_graph_release(graph);
  tn_spec_release(input);
  tn_tensor_release(weight);
  return error;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: trace MODEL\n", stderr);
    return EXIT_FAILURE;
  }
  tn_error *error = trace_and_save(argv[1]);
  if (error) {
    fprintf(stderr, "trace: %s\n", tn_error_message(error));
    tn_error_release(error);
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
