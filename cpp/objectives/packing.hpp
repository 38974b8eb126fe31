#pragma once

#include "support/pieces.hpp"

namespace finitesum {

// Where the kernels keep each entry of an argument (see Features).
class Packing {
 public:
  static Packing dense(size_t n_columns, size_t n_outputs) { return {n_columns, n_outputs, 1, false}; }
  static Packing sparse(size_t n_columns, size_t n_outputs) { return {n_columns, n_outputs, 1, true}; }
  static Packing plain(size_t dimension) { return {dimension, 1, 0, false}; }

  size_t dimension() const { return n_outputs_ * width(); }
  // A vector that starts at the last of the side-by-side outputs needs room to end in.
  size_t size() const { return n_segments() * stride() + (side_by_side_ ? padded(1) : 0); }
  size_t n_segments() const { return side_by_side_ ? 1 : n_outputs_; }
  size_t stride() const { return padded(length()); }
  size_t n_penalised() const { return side_by_side_ ? n_columns_ * n_outputs_ : n_columns_; }
  size_t length() const { return side_by_side_ ? dimension() : width(); }

  // Calls body(place in the argument, packed place) for each entry.
  template <class Body>
  void for_each(Body&& body) const {
    const size_t pitch = side_by_side_ ? n_outputs_ : 1, n_columns = n_columns_;
    for (size_t k = 0; k < n_outputs_; ++k) {
      const size_t first = k * width() + n_intercepts_, packed = side_by_side_ ? k : k * stride();
      if (n_intercepts_) body(first - 1, packed + n_columns * pitch);
      if (pitch == 1) {
        for_each_entry(n_columns, [=](size_t j) { body(first + j, packed + j); });
      } else {
        for_each_entry(n_columns, [=](size_t j) { body(first + j, packed + j * pitch); });
      }
    }
  }

  template <class From, class To>
  void pack(const From* argument, To* packed) const {
    for_each([=](size_t i, size_t at) { packed[at] = static_cast<To>(argument[i]); });
  }

  template <class To>
  Vector<To> packed(const double* argument) const {
    Vector<To> values = unfilled<To>(size());
    for (size_t k = 0; k < n_segments(); ++k) {
      const size_t end = k + 1 < n_segments() ? (k + 1) * stride() : size();
      std::fill(values.data() + k * stride() + length(), values.data() + end, To(0));
    }
    pack(argument, values.data());
    return values;
  }

  template <class From, class To>
  void unpack(const From* packed, To* argument) const {
    for_each([=](size_t i, size_t at) { argument[i] = static_cast<To>(packed[at]); });
  }

 private:
  Packing(size_t n_columns, size_t n_outputs, size_t n_intercepts, bool side_by_side)
      : n_columns_(n_columns),
        n_outputs_(n_outputs),
        n_intercepts_(n_intercepts),
        side_by_side_(side_by_side) {}

  size_t width() const { return n_columns_ + n_intercepts_; }

  size_t n_columns_;
  size_t n_outputs_;
  size_t n_intercepts_;
  bool side_by_side_;
};

}  // namespace finitesum
