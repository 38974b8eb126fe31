#pragma once

#include <algorithm>

#include "support/vector.hpp"

namespace finitesum {

// Numbers the keys below some limit from 0, in the order in which they first occur.
class alignas(cache_line) Numbering {
 public:
  static constexpr size_t group = 64;

  explicit Numbering(size_t limit) : marks_(limit), keys_(unfilled<std::uint32_t>(limit)) {}

  size_t size() const { return size_; }
  // The key of each number.
  const std::uint32_t* keys() const { return keys_.data(); }

  // Replaces keys by their numbers. It looks at up to a group more, to fetch ahead.
  void apply(std::uint32_t* values, size_t count) {
    const std::uint32_t *marks = marks_.data(), first = static_cast<std::uint32_t>(first_mark_);
    // Whether a key is new cannot be predicted, so the new ones of each group are noted, and numbered
    // afterwards.
    std::uint32_t keys[group];
    const auto look_up = [&](size_t size) {
      std::uint64_t news = 0;
#pragma GCC unroll 8
      for (size_t i = size; i-- > 0;) {
        prefetch(marks + values[i + group]);
        const std::uint32_t mark = marks[keys[i] = values[i]];
        values[i] = mark - first;
        news += news + (mark < first);
      }
      for (; news; news &= news - 1) {
        const int i = __builtin_ctzll(news);
        values[i] = static_cast<std::uint32_t>(number(keys[i]));
      }
    };
    for (; count >= group; count -= group, values += group) look_up(group);
    look_up(count);
  }

  size_t number(size_t key) {
    if (marks_[key] < first_mark_) {
      keys_[size_] = static_cast<std::uint32_t>(key);
      marks_[key] = static_cast<std::uint32_t>(first_mark_ + size_++);
    }
    return marks_[key] - first_mark_;
  }

  // Marks count on, so that the old ones expire without being cleared.
  void restart() {
    first_mark_ += std::exchange(size_, 0);
    if (first_mark_ + marks_.size() < 0xffffffff) return;
    std::fill(marks_.begin(), marks_.end(), 0);
    first_mark_ = 1;
  }

 private:
  Vector<std::uint32_t> marks_, keys_;
  size_t first_mark_ = 1, size_ = 0;
};

}  // namespace finitesum
