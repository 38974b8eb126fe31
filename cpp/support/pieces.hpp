// Work on each entry of a long vector, shared among threads. Like a plain loop, it never polls for
// interrupts, and its result does not depend on the number of threads.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>

#include "support/execution.hpp"
#include "support/vector.hpp"

namespace finitesum {

// Calls body(first, count) for pieces that cover `size` entries, and combines what they return, in order.
template <class Body, class Combine = std::plus<>>
auto reduce_pieces(size_t size, Body&& body, Combine combine = {}) {
  // An entry costs so little that fewer would not pay for the word between threads.
  constexpr size_t least_shared = 1 << 15;
  if (size < least_shared) return body(size_t{0}, size);
  const size_t n_tasks = count_tasks(size);
  decltype(body(size, size)) parts[most_tasks] = {};
  const ExecutionScope uninterrupted(thread_limit());
  parallel_for(n_tasks, [&](size_t task) {
    const size_t first = task_begin(size, task, n_tasks);
    parts[task] = body(first, task_begin(size, task + 1, n_tasks) - first);
  });
  return std::accumulate(parts + 1, parts + n_tasks, parts[0], combine);
}

template <class Body>
void for_each_piece(size_t size, Body&& body) {
  reduce_pieces(size, [&](size_t first, size_t count) {
    body(first, count);
    return 0;
  });
}

// Calls body(i) for each i below `size`. The calls must be independent of each other.
template <class Body>
void for_each_entry(size_t size, Body&& body) {
  for_each_piece(size, [&](size_t first, size_t count) {
    // A copy of its own lets the compiler keep what it captured in registers.
    const auto own = body;
#pragma omp simd
    for (size_t i = first; i < first + count; ++i) own(i);
  });
}

// The vector of entry(i).
template <class T = double, class Entry>
Vector<T> tabulate(size_t size, Entry entry) {
  Vector<T> values = unfilled<T>(size);
  for_each_entry(size, [entry, to = values.data()](size_t i) { to[i] = static_cast<T>(entry(i)); });
  return values;
}

template <class From, class To>
void copy_entries(const From* from, size_t size, To* to) {
  for_each_piece(size, [=](size_t first, size_t count) { std::copy_n(from + first, count, to + first); });
}

template <class To, class From>
Vector<To> converted(const From* values, size_t size) {
  Vector<To> copy = unfilled<To>(size);
  copy_entries(values, size, copy.data());
  return copy;
}

template <class To, class From>
Vector<To> converted(const Vector<From>& values) {
  return converted<To>(values.data(), values.size());
}

// As the copy constructor, but sooner.
template <class T>
Vector<T> copy_of(const Vector<T>& values) {
  return converted<T>(values);
}

}  // namespace finitesum
