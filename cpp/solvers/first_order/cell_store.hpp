#pragma once

#include <array>
#include <numeric>

#include "kernels/kernels.hpp"
#include "solvers/first_order/numbering.hpp"
#include "support/pieces.hpp"

namespace finitesum {

// The cells of lazy steps (see kernels/lazy.hpp), and their clock. A column gets its cells when it first
// occurs. The common ones thus lie together, on few cache lines and pages, and the others cost next to
// nothing.
template <class T, class Rule>
class CellStore {
  static_assert(Rule::n_slots <= cell_time, "a cell has room for three slots");

 public:
  CellStore(const Step<T, Rule>& step, const Features<T>& features, Numbering& columns, bool drift)
      : step_(step),
        kernels_(kernels().get<StepKernels<T, Rule>>()),
        width_(features.table.n_columns + 1),
        n_outputs_(features.n_outputs),
        columns_(columns),
        keys_(columns.keys()),
        storage_((width_ + 1) * n_outputs_ * cell_size),
        cells_{storage_.data(), 0, drift, nullptr, nullptr} {
    restart_clock();
  }

  size_t size() const { return storage_.size() / cell_size; }
  size_t dimension() const { return width_ * n_outputs_; }
  const Cells<T>& view() const { return cells_; }
  T stored_theta(size_t place) const { return storage_[place * cell_size]; }
  void tick(size_t n_steps) { cells_.now += n_steps; }

  // As Stepper's load and read.
  void start_from(size_t slot, const T* values) { starts_[slot] = values; }

  void read(T* const* slots) {
    fill(columns_.size());
    if (slots[0] && cells_.drift && cells_.now && has_starts()) idle_from_start(slots[0]);
    for_each_group([&](const size_t* places, const Variables<T, Rule>& gathered) {
      for (size_t i = 0; i < gathered.length; ++i) {
        const size_t at = origin(places[i]);
        for (size_t s = 0; s < Rule::n_slots; ++s) {
          if (slots[s]) slots[s][at] = gathered.slots[s][i];
        }
      }
    });
  }

  // Gives the columns up to this number their first values.
  void fill(size_t n_numbered) {
    for (size_t s = 0; s < Rule::n_slots; ++s) {
      if (!starts_[s]) continue;
      for_places(n_filled_, n_numbered,
                 [&](size_t place) { storage_[place * cell_size + s] = starts_[s][origin(place)]; });
    }
    n_filled_ = n_numbered;
  }

  // Afterwards, all coordinates without a cell are zero.
  void fill_all() {
    for (const T* values : starts_) {
      if (values) place_nonzeros(values, [](T, size_t) {});
    }
    fill(columns_.size());
    starts_ = {};
  }

  // Finds a cell for each entry of an array in the user's order that is not zero, and calls body(value,
  // place).
  template <class Value, class Body>
  void place_nonzeros(const Value* values, Body&& body) {
    for (size_t k = 0; k < n_outputs_; ++k, values += width_) {
      for (size_t j = 0; j < width_; ++j) {
        if (values[j] != 0) body(values[j], (j ? columns_.number(j - 1) : 0) * n_outputs_ + k);
      }
    }
  }

  // Calls body(place, place in the user's order) for each cell in use.
  template <class Body>
  void for_each_place(Body&& body) const {
    for_places(0, columns_.size(), [&](size_t place) { body(place, origin(place)); });
  }

  // Room for so many gathered coordinates.
  Variables<T, Rule> make_room(size_t n_penalised, size_t length) {
    if (const size_t needed = padded(length) + padded(1); room_ < needed) {
      room_ = 2 * needed + padded(1);
      gathered_ = Vector<T>((Rule::n_slots + 1) * room_);
    }
    return lay_out(gathered_.data(), room_, n_penalised, length, cells_);
  }

  // Prepares the clock for up to `count` steps, and returns for how many. It restarts before times stop being
  // exact in float, its ticks outgrow the cells, or their scale nears the end of double.
  size_t wind_clock(const T* rates, size_t count) {
    constexpr size_t exact_in_float = size_t{1} << 24;
    constexpr double least_scale = 1e-150;
    rate_ = rates[0];
    const bool ticks = Rule::idling == Idling::linear && cells_.drift;
    const size_t last = ticks ? std::clamp<size_t>(dimension(), 1 << 16, exact_in_float) : exact_in_float;
    if (cells_.now == last || ticks_.back().scale < least_scale) {
      fill_all();
      for_each_group([&](const size_t* places, const Variables<T, Rule>& gathered) {
        Cells<T> restarted = cells_;
        restarted.now = 0;
        kernels_.scatter(restarted, places, gathered);
      });
      restart_clock();
    }
    count = std::min(count, last - cells_.now);
    if (!ticks) return count;
    for (size_t i = 0; i < count; ++i) {
      const Tick tick = ticks_.back();
      if (tick.scale < least_scale) count = i;
      if (i == count) break;
      const double scale = tick.scale * (1 - double(rates[i]) * double(step_.l2));
      ticks_.push_back(Tick{scale, 1 / scale, tick.elapsed + rates[i] / scale});
    }
    cells_.ticks = ticks_.data();
    return count;
  }

 private:
  static constexpr size_t group = 512;

  // Puts each slot, and then what is pending, `pitch` apart.
  static Variables<T, Rule> lay_out(T* room, size_t pitch, size_t n_penalised, size_t length,
                                    Cells<T>& cells) {
    Variables<T, Rule> variables{{}, 1, 0, n_penalised, length};
    for (size_t s = 0; s < Rule::n_slots; ++s) variables.slots[s] = room + s * pitch;
    cells.pending = room + Rule::n_slots * pitch;
    return variables;
  }

  bool has_starts() const { return starts_ != decltype(starts_){}; }

  size_t origin(size_t place) const {
    const size_t number = n_outputs_ == 1 ? place : place / n_outputs_;
    return (place - number * n_outputs_) * width_ + (number ? keys_[number] + 1 : 0);
  }

  // Calls body(place) for the cells of some numbers, except the spare ones.
  template <class Body>
  void for_places(size_t first, size_t last, Body&& body) const {
    for (size_t place = 0; first == 0 && place < n_outputs_; ++place) body(place);
    for (size_t place = std::max(first, spare_number + 1) * n_outputs_; place < last * n_outputs_; ++place)
      body(place);
  }

  // Calls body(first, cells, room) for each group of `size` coordinates, on any thread. The room is as long
  // as the group.
  template <class Body>
  void in_groups(size_t size, Body&& body) const {
    for_each_piece(size, [&](size_t begin, size_t count) {
      constexpr size_t pitch = group + padded(1);
      Vector<T> room((Rule::n_slots + 1) * pitch);
      Cells<T> cells = cells_;
      for (size_t first = round_up(begin, group); first < begin + count; first += group) {
        const size_t length = std::min(group, size - first);
        body(first, cells, lay_out(room.data(), pitch, length, length, cells));
      }
    });
  }

  // Gathers the cells in use, a group at a time, and calls body(places, gathered). The cells stay as they
  // are.
  template <class Body>
  void for_each_group(Body&& body) {
    const size_t spare = spare_number * n_outputs_;
    storage_[spare * cell_size + cell_time] = 0;
    in_groups((columns_.size() - 1) * n_outputs_,
              [&](size_t first, const Cells<T>& cells, const auto& gathered) {
                size_t places[group + cell_lead];
                for (size_t i = 0; i < gathered.length; ++i)
                  places[i] = first + i + (first + i < spare ? 0 : n_outputs_);
                std::fill(places + gathered.length, std::end(places), spare);
                kernels_.gather(step_, cells, rate_, places, gathered);
                body(places, gathered);
              });
  }

  // Moves all of the starting argument as if no row had touched it.
  void idle_from_start(T* theta) {
    in_groups(dimension(), [&](size_t first, const Cells<T>& cells, const auto& variables) {
      const size_t count = variables.length;
      for (size_t s = 0; s < Rule::n_slots; ++s) {
        T* end = starts_[s] ? std::copy_n(starts_[s] + first, count, variables.slots[s]) : variables.slots[s];
        std::fill(end, variables.slots[s] + padded(count), T(0));
      }
      kernels_.idle_from_start(step_, cells, rate_, variables);
      std::copy_n(variables.slots[0], count, theta + first);
    });
  }

  void restart_clock() {
    cells_.now = 0;
    ticks_.assign(1, Tick{1, 1, 0});
    cells_.ticks = ticks_.data();
  }

  const Step<T, Rule>& step_;
  StepKernels<T, Rule> kernels_;
  size_t width_, n_outputs_;
  Numbering& columns_;
  const std::uint32_t* keys_;  // its own, while another thread goes on numbering

  Vector<T> storage_;
  std::array<const T*, Rule::n_slots> starts_{};
  size_t n_filled_ = 0;

  Cells<T> cells_;
  Vector<Tick> ticks_;
  T rate_ = 0;  // of the idle steps of a rule with its own form of them
  Vector<T> gathered_;
  size_t room_ = 0;
};

}  // namespace finitesum
