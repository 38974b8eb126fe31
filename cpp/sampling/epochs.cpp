#include "sampling/epochs.hpp"

#include <algorithm>
#include <numeric>

#include "support/execution.hpp"

namespace finitesum {

void Epochs::draw(MT19937& engine, std::optional<MT19937>& epoch_engine, size_t place, size_t count,
                  Index* indices) {
  for (; count; place = 0) {
    const size_t taken = std::min(count, n_terms_ - place);
    if (!shuffles_) {
      std::iota(indices, indices + taken, static_cast<Index>(place));
    } else {
      if (place == 0 || !epoch_engine) {
        epoch_engine = engine;
        reorder(engine);
      } else if (!(order_from_ == epoch_engine)) {
        MT19937 again = *epoch_engine;
        reorder(again);
      }
      std::copy_n(order_.data() + place, taken, indices);
    }
    indices += taken;
    count -= taken;
  }
}

void Epochs::reorder(MT19937& engine) {
  const ExecutionScope uninterrupted(thread_limit());  // the engine has moved on
  order_from_ = engine;
  order_.resize(n_terms_);
  std::iota(order_.begin(), order_.end(), 0);
  shuffle(engine, order_);
}

void shuffle(MT19937& engine, Vector<Index>& order) {
  std::uint32_t places[1024];
  for (size_t first = 0; first < order.size(); first += std::size(places)) {
    if (first) poll_interrupt();
    const size_t count = std::min(std::size(places), order.size() - first);
    engine.generate(places, count);
    kernels().random.choose_places(places, count, static_cast<std::uint32_t>(order.size() - first), 1);
    for (size_t i = 0; i < count; ++i) std::swap(order[first + i], order[first + places[i]]);
  }
}

}  // namespace finitesum
