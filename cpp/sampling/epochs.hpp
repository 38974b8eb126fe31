#pragma once

#include <optional>

#include "sampling/mt19937.hpp"
#include "support/vector.hpp"

namespace finitesum {

// Fisher and Yates. It answers Ctrl-C.
void shuffle(MT19937& engine, Vector<Index>& order);

// An endless stream of epochs, each of which holds every term once.
class Epochs {
 public:
  Epochs(size_t n_terms, bool shuffles) : n_terms_(n_terms), shuffles_(shuffles) {}

  // Goes on from `place` in the current epoch. A shuffle is drawn when its epoch starts; `epoch_engine` keeps
  // the engine from just before, so that it can be drawn again.
  void draw(MT19937& engine, std::optional<MT19937>& epoch_engine, size_t place, size_t count,
            Index* indices);

 private:
  void reorder(MT19937& engine);

  size_t n_terms_;
  bool shuffles_;
  Vector<Index> order_;
  std::optional<MT19937> order_from_;
};

}  // namespace finitesum
