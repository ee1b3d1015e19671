/* Takes a model from a float32 matrix to a matrix of scores, and gives it a head, written as a
 * function, that picks the best class. Saves the result, and runs it on one row.
 *
 *     c++ -std=c++17 add_head.cpp -o add_head $(pkg-config --cflags --libs tenonrt)
 *     ./add_head model.onnx classifier.onnx 5.1 3.5 1.4 0.2
 */
#include <iostream>
#include <tenonrt/tenonrt.hpp>

namespace ops = tenonrt::ops;
using tenonrt::Tensor;

static std::vector<Tensor> head(const std::vector<Tensor> &inputs) {
  const Tensor probabilities = ops::softmax(inputs[0], {{"axis", -1}});
  return {ops::arg_max(probabilities, {{"axis", -1}, {"keepdims", 0}}),
          ops::reduce_max(probabilities, {-1}, {{"keepdims", 0}})};
}

static void attach_head(tenonrt::ModelGraph &model) {
  auto transaction = model.transaction(); /* If any of this throws, all of it is undone. */
  const std::string scores = model.output_names().at(0);
  const auto results = model.insert(head, {model.value(scores)});
  model.add_output(results[0], "class");
  model.add_output(results[1], "probability");
  model.remove_output(scores);
  transaction.commit();
}

static Tensor parse_row(char **first, char **last) {
  std::vector<float> row;
  for (; first != last; first++) {
    row.push_back(std::stof(*first));
  }
  return ops::unsqueeze(Tensor::from_data(row), {0});
}

int main(int argc, char **argv) {
  if (argc < 4) {
    std::cerr << "usage: add_head MODEL NEW_MODEL NUMBER...\n";
    return 1;
  }
  try {
    tenonrt::ModelGraph model = tenonrt::io::OnnxModel::open(argv[1]).compile();
    attach_head(model);
    model.optimize();
    model.save(argv[2]);
    model.finalize();
    const auto outputs = model.run({parse_row(argv + 3, argv + argc)});
    std::cout << "class " << outputs.at(0).item<int64_t>() << ", probability "
              << outputs.at(1).item<float>() << '\n';
  } catch (const std::exception &error) {
    std::cerr << "add_head: " << error.what() << '\n';
    return 1;
  }
}
