#include "support/vector.hpp"

#include <cstdlib>
#include <cstring>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace finitesum {
namespace {

// Stands just before the aligned memory.
struct Header {
  void* block;
  size_t mapped_bytes;  // 0 if the heap gave the block
};

[[maybe_unused]] void* aligned_within(Header header, size_t alignment) {
  char* memory = static_cast<char*>(header.block) + sizeof(Header);
  memory += -reinterpret_cast<std::uintptr_t>(memory) % alignment;
  std::memcpy(memory - sizeof(Header), &header, sizeof(Header));
  return memory;
}

}  // namespace

#ifdef __SANITIZE_ADDRESS__
// Without slack around the block, so that every overrun is seen. What is not zeroed is NaN.
void* allocate_aligned(size_t count, size_t element_size, bool zeroes) {
  return std::memset(::operator new(count * element_size, std::align_val_t{cache_line}), zeroes ? 0 : 0xff,
                     count * element_size);
}

void release_aligned(void* memory) noexcept { ::operator delete(memory, std::align_val_t{cache_line}); }
#else
void* allocate_aligned(size_t count, size_t element_size, bool zeroes) {
  const size_t bytes = count * element_size;
#ifdef MADV_HUGEPAGE
  // Huge pages spare page faults, and the TLB misses that dominate sparse steps. Memory that calloc reuses
  // has none.
  constexpr size_t huge_page = size_t{2} << 20;
  if (2 * bytes >= 3 * huge_page) {
    const size_t whole = round_up(bytes, huge_page), mapped = whole + huge_page;
    void* block = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    void* memory = aligned_within({block, mapped}, huge_page);
    madvise(memory, whole, MADV_HUGEPAGE);
    return memory;
  }
#endif
  // glibc returns freed memory to the system, and faults it in again at the next iteration, until it has seen
  // a large block freed. This one is never touched.
  [[maybe_unused]] static const bool keeps_freed_memory = [] {
    void* volatile large = std::malloc(size_t{24} << 20);
    std::free(large);
    return true;
  }();
  const size_t with_slack = bytes + sizeof(Header) + cache_line;
  void* block = zeroes ? std::calloc(with_slack, 1) : std::malloc(with_slack);
  if (!block) throw std::bad_alloc();
  return aligned_within({block, 0}, cache_line);
}

void release_aligned(void* memory) noexcept {
  Header header;
  std::memcpy(&header, static_cast<char*>(memory) - sizeof(Header), sizeof(Header));
#ifdef MADV_HUGEPAGE
  if (header.mapped_bytes) {
    munmap(header.block, header.mapped_bytes);
    return;
  }
#endif
  std::free(header.block);
}
#endif

}  // namespace finitesum
