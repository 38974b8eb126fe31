// Large blocks of memory, on Linux. Huge pages spare page faults, and the TLB misses that dominate sparse
// steps; memory that calloc reuses has none.
#pragma once

#include "support/basics.hpp"

namespace finitesum {

constexpr size_t huge_page = size_t{2} << 20;

// Whole huge pages, with writable slack before them.
struct Mapping {
  void* block;
  size_t bytes;  // without the slack

  char* pages() const;
};

Mapping map_huge_pages(size_t bytes, bool zeroes);
// Keeps the newest mappings for reuse, up to a limit.
void retire(Mapping mapping) noexcept;
// Returns those to the system.
void release_spare_memory() noexcept;

}  // namespace finitesum
