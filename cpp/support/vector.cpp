#include "support/vector.hpp"

#include <cstdlib>
#include <cstring>
#include <new>

#include "support/huge_pages.hpp"

namespace finitesum {
#ifdef __SANITIZE_ADDRESS__
// Without slack around the block, so that every overrun is seen. What is not zeroed is NaN.
void* allocate_aligned(size_t count, size_t element_size, bool zeroes) {
  return std::memset(::operator new(count * element_size, std::align_val_t{cache_line}), zeroes ? 0 : 0xff,
                     count * element_size);
}

void release_aligned(void* memory) noexcept { ::operator delete(memory, std::align_val_t{cache_line}); }
#else
namespace {

// Its origin stands just before aligned memory, with 0 bytes if the heap gave the block.
void* marked(char* memory, Mapping origin) {
  std::memcpy(memory - sizeof(origin), &origin, sizeof(origin));
  return memory;
}

}  // namespace

void* allocate_aligned(size_t count, size_t element_size, bool zeroes) {
  const size_t bytes = count * element_size;
#ifdef __linux__
  if (2 * bytes >= 3 * huge_page) {
    const Mapping mapping = map_huge_pages(bytes, zeroes);
    return marked(mapping.pages(), mapping);
  }
#endif
  // glibc returns freed memory to the system, and faults it in again at the next iteration, until it has seen
  // a large block freed. This one is never touched.
  [[maybe_unused]] static const bool keeps_freed_memory = [] {
    void* volatile large = std::malloc(size_t{24} << 20);
    std::free(large);
    return true;
  }();
  const size_t with_slack = bytes + sizeof(Mapping) + cache_line;
  void* block = zeroes ? std::calloc(with_slack, 1) : std::malloc(with_slack);
  if (!block) throw std::bad_alloc();
  char* memory = static_cast<char*>(block) + sizeof(Mapping);
  return marked(memory + -reinterpret_cast<std::uintptr_t>(memory) % cache_line, {block, 0});
}

void release_aligned(void* memory) noexcept {
  Mapping origin;
  std::memcpy(&origin, static_cast<char*>(memory) - sizeof(origin), sizeof(origin));
#ifdef __linux__
  if (origin.bytes) return retire(origin);
#endif
  std::free(origin.block);
}
#endif

}  // namespace finitesum
