#pragma once

#include <utility>
#include <vector>

#include "support/basics.hpp"

namespace finitesum {

void* allocate_aligned(size_t count, size_t element_size, bool zeroes);
void release_aligned(void* memory) noexcept;

// Gives aligned memory that is already zero, so that pages nobody writes to are never touched.
template <class T>
struct ZeroedAllocator {
  using value_type = T;
  bool zeroes = true;  // false only within `unfilled`

  ZeroedAllocator() = default;
  template <class U>
  ZeroedAllocator(const ZeroedAllocator<U>& other) : zeroes(other.zeroes) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_aligned(count, sizeof(T), zeroes)); }
  void deallocate(T* memory, size_t) noexcept { release_aligned(memory); }
  void construct(T*) noexcept {}
  template <class Value>
  void construct(T* place, Value&& value) {
    *place = static_cast<T>(std::forward<Value>(value));
  }

  bool operator==(const ZeroedAllocator&) const { return true; }
  bool operator!=(const ZeroedAllocator&) const { return false; }
};

// Starts as zeros, on a cache line. Growing again after shrinking brings the old values back.
template <class T>
using Vector = std::vector<T, ZeroedAllocator<T>>;

// For a caller that writes every entry.
template <class T>
Vector<T> unfilled(size_t size) {
  ZeroedAllocator<T> careless;
  careless.zeroes = false;
  return {Vector<T>(size, careless), ZeroedAllocator<T>()};
}

}  // namespace finitesum
