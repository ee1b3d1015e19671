/* Span, and the few tools with which the other headers hold handles and call C. */
#ifndef TENONRT_CXX_COMMON_HPP
#define TENONRT_CXX_COMMON_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <tuple>
#include <vector>

#include "tenonrt/cxx/error.hpp"
#include "tenonrt/tenonrt.h"

namespace tenonrt {

/* Someone else's items, for parameters: a vector, an array or a list in braces will do. */
template <class T>
class Span {
  template <class Item>
  using IfFits = std::enable_if_t<std::is_convertible_v<Item (*)[], T (*)[]>>;

 public:
  constexpr Span() = default;
  template <class Item, class = IfFits<Item>>
  constexpr Span(Item *data, size_t size) : data_(data), size_(size) {}
  constexpr Span(std::initializer_list<std::remove_const_t<T>> items)
      : Span(std::data(items), items.size()) {}
  template <class Items,
            class = IfFits<std::remove_pointer_t<decltype(std::data(std::declval<Items &>()))>>,
            class = std::enable_if_t<!std::is_same_v<std::decay_t<Items>, Span>>>
  constexpr Span(Items &&items) : Span(std::data(items), std::size(items)) {}

  constexpr T *data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T *begin() const { return data_; }
  constexpr T *end() const { return data_ + size_; }
  constexpr T &operator[](size_t index) const { return data_[index]; }

 private:
  T *data_ = nullptr;
  size_t size_ = 0;
};

namespace detail {

/* One reference to a counted handle. */
template <class T, T *Retain(T *), void Release(T *)>
class Shared {
 public:
  Shared() = default;
  /* Takes over a reference. */
  explicit Shared(T *handle) : handle_(handle) {}
  Shared(const Shared &other) : Shared(borrow(other.handle_)) {}
  Shared(Shared &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Shared() { Release(handle_); }

  Shared &operator=(Shared other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  static Shared borrow(T *handle) { return Shared(handle ? Retain(handle) : nullptr); }

  T *get_or_null() const { return handle_; }
  T *get() const {
    require(handle_, "this object is empty, or has been moved from");
    return handle_;
  }

 private:
  T *handle_ = nullptr;
};

using SharedTensor = Shared<tn_tensor, tn_tensor_retain, tn_tensor_release>;
using SharedSpec = Shared<tn_spec, tn_spec_retain, tn_spec_release>;
using SharedGraph = Shared<tn_graph, tn_graph_retain, tn_graph_release>;

template <class T>
using Unique = std::unique_ptr<T, void (*)(T *)>;

inline Unique<void> free_later(void *result) { return {result, tn_free_result}; }

/* Calls a C function whose last parameter is `out`, and returns what it wrote there. */
template <class... Parameters, class... Arguments>
auto call(tn_error *function(Parameters...), Arguments &&...arguments) {
  using Out = std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>;
  std::remove_pointer_t<Out> out{};
  check(function(std::forward<Arguments>(arguments)..., &out));
  return out;
}

/* A C option struct that asks for the defaults. */
template <class Options>
Options defaults() {
  Options options{};
  options.struct_size = sizeof options;
  return options;
}

template <class Function>
auto generate(size_t count, const Function &function) {
  std::vector<decltype(function(count))> results;
  results.reserve(count);
  for (size_t index = 0; index < count; index++) {
    results.push_back(function(index));
  }
  return results;
}

template <class Items, class Function>
auto map(const Items &items, const Function &function) {
  return generate(items.size(), [&](size_t index) { return function(items[index]); });
}

/* Likewise over a C list. */
template <class List, class Function>
auto map_list(const List &list, const Function &function) {
  return map(Span<std::remove_pointer_t<decltype(list.items)>>(list.items, list.count), function);
}

template <class Items>
auto handles(const Items &items) {
  return map(items, [](const auto &item) { return item.get(); });
}

inline std::vector<const char *> c_strings(Span<const std::string> texts) {
  return map(texts, [](const std::string &text) { return text.c_str(); });
}

inline const char *null_if_empty(const std::string &text) {
  return text.empty() ? nullptr : text.c_str();
}

inline std::string copy_text(tn_string text) { return {text.data, text.data + text.size}; }
inline tn_string lend_text(std::string_view text) { return {text.data(), text.size()}; }

inline std::string take_text(char *text) {
  const auto owner = free_later(text);
  return text ? text : "";
}

template <class T>
void *as_user(const T &object) {
  return const_cast<T *>(&object);
}

template <class T>
void destroy(void *user) {
  delete static_cast<T *>(user);
}

}  // namespace detail

inline std::string version() { return tn_version(); }
inline std::string cpu_isa() { return tn_cpu_isa(); }
inline void set_num_threads(int count) { check(tn_set_num_threads(count)); }
inline int get_num_threads() { return tn_get_num_threads(); }

}  // namespace tenonrt

#endif
