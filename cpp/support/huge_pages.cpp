#include "support/huge_pages.hpp"

#ifdef __linux__
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>

namespace finitesum {
namespace {

// A new page costs far more than a reused one, above all where a virtual machine must get it from its host.
constexpr size_t most_spare_bytes = size_t{128} << 20;

void unmap(Mapping mapping) { munmap(mapping.block, mapping.bytes + huge_page); }

// It has no destructor, since vectors may be freed while the process exits.
struct Spares {
  Mapping oldest_first[most_spare_bytes / huge_page];
  size_t count, bytes;

  Mapping take(size_t i) {
    const Mapping taken = oldest_first[i];
    std::copy(oldest_first + i + 1, oldest_first + count--, oldest_first + i);
    bytes -= taken.bytes;
    return taken;
  }
  void shrink_to(size_t limit) {
    while (bytes > limit) unmap(take(0));
  }
};

Spares all_spares;
std::atomic<bool> in_use;

// Nobody waits for a turn: after a fork, the thread that has it may be gone.
template <class Body>
bool try_with_spares(Body&& body) {
  if (in_use.exchange(true, std::memory_order_acquire)) return false;
  body(all_spares);
  in_use.store(false, std::memory_order_release);
  return true;
}

}  // namespace

char* Mapping::pages() const {
  return static_cast<char*>(block) + huge_page - reinterpret_cast<std::uintptr_t>(block) % huge_page;
}

Mapping map_huge_pages(size_t bytes, bool zeroes) {
  Mapping mapping{nullptr, round_up(bytes, huge_page)};
  try_with_spares([&](Spares& spares) {
    for (size_t i = spares.count; !mapping.block && i-- > 0;) {
      if (spares.oldest_first[i].bytes == mapping.bytes) mapping = spares.take(i);
    }
    // Spares make way for a new mapping, so that they never raise the peak.
    if (!mapping.block) spares.shrink_to(spares.bytes - std::min(spares.bytes, mapping.bytes));
  });
  if (mapping.block) {
    if (zeroes) std::memset(mapping.pages(), 0, bytes);
    return mapping;
  }
  mapping.block =
      mmap(nullptr, mapping.bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping.block == MAP_FAILED) throw std::bad_alloc();
  madvise(mapping.pages(), mapping.bytes, MADV_HUGEPAGE);
  return mapping;
}

void retire(Mapping mapping) noexcept {
  // The system may take these pages back whenever it runs short.
  const bool may_stay =
      2 * mapping.bytes <= most_spare_bytes && madvise(mapping.pages(), mapping.bytes, MADV_FREE) == 0;
  const auto keep = [&](Spares& spares) {
    spares.shrink_to(most_spare_bytes - mapping.bytes);
    spares.oldest_first[spares.count++] = mapping;
    spares.bytes += mapping.bytes;
  };
  if (!may_stay || !try_with_spares(keep)) unmap(mapping);
}

void release_spare_memory() noexcept {
  try_with_spares([](Spares& spares) { spares.shrink_to(0); });
}

}  // namespace finitesum
#else
void finitesum::release_spare_memory() noexcept {}
#endif
