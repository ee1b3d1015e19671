/* An operator's attribute. */
#ifndef TENONRT_CXX_ATTRIBUTE_HPP
#define TENONRT_CXX_ATTRIBUTE_HPP

#include "tenonrt/cxx/tensor.hpp"

namespace tenonrt {

/* A name with a value: {"axis", -1}, {"perm", {1, 0}}, {"mode", "edge"}, {"to", DType::Int32}. */
class Attribute {
 public:
  template <class Number, detail::IfNumber<Number> = 0>
  Attribute(std::string name, Number number) : name_(std::move(name)) {
    if constexpr (std::is_floating_point_v<Number>) {
      as(TN_ATTRIBUTE_FLOAT).real = static_cast<float>(number);
    } else {
      as(TN_ATTRIBUTE_INT).integer = detail::to_int64(number);
    }
  }

  Attribute(std::string name, DType dtype) : Attribute(std::move(name), static_cast<int>(dtype)) {}

  Attribute(std::string name, std::string_view text) : name_(std::move(name)) {
    as(TN_ATTRIBUTE_STRING).string = detail::lend_text(keep(std::string(text)));
  }

  Attribute(std::string name, const Tensor &tensor) : name_(std::move(name)) {
    as(TN_ATTRIBUTE_TENSOR).tensor = keep(tensor).get();
  }

  template <class Item>
  Attribute(std::string name, const std::vector<Item> &items) : name_(std::move(name)) {
    if constexpr (std::is_floating_point_v<Item>) {
      const auto &reals = keep(std::vector<float>(items.begin(), items.end()));
      as(TN_ATTRIBUTE_FLOATS).reals = {reals.data(), reals.size()};
    } else if constexpr (std::is_integral_v<Item>) {
      const auto &integers = keep(detail::map(items, detail::to_int64<Item>));
      as(TN_ATTRIBUTE_INTS).integers = {integers.data(), integers.size()};
    } else {
      const auto &texts = keep(std::vector<std::string>(items.begin(), items.end()));
      const auto &strings = keep(detail::map(texts, detail::lend_text));
      as(TN_ATTRIBUTE_STRINGS).strings = {strings.data(), strings.size()};
    }
  }

  template <class Item>
  Attribute(std::string name, std::initializer_list<Item> items)
      : Attribute(std::move(name), std::vector<Item>(items)) {}

  /* From C. `owner` keeps what the attribute points to. */
  Attribute(const tn_attribute &attribute, std::shared_ptr<const void> owner)
      : name_(attribute.name), attribute_(attribute), owners_{std::move(owner)} {}

  const std::string &name() const { return name_; }
  tn_attribute_type type() const { return attribute_.type; }

  /* Valid while this object lives. */
  tn_attribute get() const {
    tn_attribute named = attribute_;
    named.name = name_.c_str();
    return named;
  }

  /* These throw if the value is of another type. */
  int64_t integer() const { return expect(TN_ATTRIBUTE_INT, "an integer").integer; }
  float real() const { return expect(TN_ATTRIBUTE_FLOAT, "a real number").real; }
  std::string string() const {
    return detail::copy_text(expect(TN_ATTRIBUTE_STRING, "a string").string);
  }
  Tensor tensor() const { return Tensor::borrow(expect(TN_ATTRIBUTE_TENSOR, "a tensor").tensor); }
  tn_graph *subgraph() const { return expect(TN_ATTRIBUTE_GRAPH, "a graph").graph; }

  std::vector<int64_t> integers() const {
    const tn_ints list = expect(TN_ATTRIBUTE_INTS, "a list of integers").integers;
    return {list.items, list.items + list.count};
  }
  std::vector<float> reals() const {
    const tn_floats list = expect(TN_ATTRIBUTE_FLOATS, "a list of real numbers").reals;
    return {list.items, list.items + list.count};
  }
  std::vector<std::string> strings() const {
    return detail::map_list(expect(TN_ATTRIBUTE_STRINGS, "a list of strings").strings,
                            detail::copy_text);
  }

 private:
  tn_attribute &as(tn_attribute_type type) {
    attribute_.type = type;
    return attribute_;
  }

  const tn_attribute &expect(tn_attribute_type type, const char *kind) const {
    if (attribute_.type != type) {
      throw Error(Code::InvalidArgument, "the attribute '" + name_ + "' is not " + kind);
    }
    return attribute_;
  }

  template <class T>
  const T &keep(T value) {
    owners_.push_back(std::make_shared<T>(std::move(value)));
    return *static_cast<const T *>(owners_.back().get());
  }

  std::string name_;
  tn_attribute attribute_{};
  std::vector<std::shared_ptr<const void>> owners_;
};

using Attributes = Span<const Attribute>;

}  // namespace tenonrt

#endif
