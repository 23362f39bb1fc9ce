#include "runtime/infer/sample/latent/chains/kept_draws.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"

namespace bmod::latent {

KeptDraws::KeptDraws(const Part& part, const Structure& structure, std::size_t chains, std::size_t planned)
    : whole_{.nodes = part.nodes(), .chains = chains},
      width_(whole_.width()),
      keeps_all_(planned * width_ <= Replayable::most_kept) {
  constexpr std::size_t small = 16, most_watched = 96;
  const UnknownSet scales(structure.scale_priors.nodes());
  std::size_t first = 0;
  for (const Unknown& unknown : part.unknowns) {
    const std::size_t size = unknown.node.size();
    const bool has_room = watched_columns_.size() < most_watched;
    if (width_ <= most_watched || scales.contains(unknown.node) || (size <= small && has_room)) {
      watched_.unknowns.push_back(unknown);
      std::ranges::copy(consecutive(size, first), std::back_inserter(watched_columns_));
    } else if (has_room) {
      const Expr node = Expr::unknown(combine(unknown.node.key(), key_of("first")), 1);
      watched_.unknowns.push_back({node, unknown.prior, unknown.element_name(0), {}, unknown.element, unknown.span});
      watched_columns_.push_back(first);
    }
    first += size;
  }
  of_watched_ = {.nodes = watched_.nodes(), .chains = chains};
  for (const Expr& field : structure.fields) first += field.size();
  if (watched_columns_.size() < width_) summary_.emplace(first, std::max<std::size_t>(planned / chains / 2, 1));
  if (keeps_all_) whole_.values.reserve(std::min(2 * (planned + lanes) * width_, Replayable::most_kept));
}

void KeptDraws::add(const double* cells, std::size_t used, bool may_let_go) {
  for (std::size_t lane = 0; lane < used; ++lane) {
    for (const std::size_t column : watched_columns_) of_watched_.values.push_back(cells[column * lanes + lane]);
  }
  of_watched_.count += used;
  if (summary_) summary_->add(cells);
  if (keeps_all_ && may_let_go && of_watched_.count * width_ > Replayable::most_kept) {
    keeps_all_ = false;
    whole_.count = std::min(whole_.count, few_points(width_));
    whole_.values.resize(whole_.count * width_);
    whole_.values.shrink_to_fit();
  }
  if (!keeps_all_ && whole_.count >= few_points(width_)) return;
  append_lanes(cells, width_, used, whole_.values);
  whole_.count += used;
}

bool KeptDraws::holds(const Expr& e) const {
  const UnknownSet watched(of_watched_.nodes);
  return keeps_all_ || std::ranges::all_of(unknowns_in(e), [&](const Expr& node) { return watched.contains(node); });
}

void KeptDraws::replay(const Expr& e, const Replayable::Visit& visit) const {
  const Points& points = keeps_all_ ? whole_ : of_watched_;
  const UnknownSet used(unknowns_in(e));
  std::vector<Expr> inputs;
  Index columns;
  for (std::size_t first = 0; const Expr& node : points.nodes) {
    if (used.contains(node)) {
      inputs.push_back(node);
      std::ranges::copy(consecutive(node.size(), first), std::back_inserter(columns));
    }
    first += node.size();
  }
  Program program(inputs, {&e, 1});
  double* const input = program.input();
  for (std::size_t first = 0, width = points.width(); first < points.count; first += points.chains) {
    poll_interrupt();
    const std::size_t count = std::min(points.chains, points.count - first);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const double* const row = &points.values[(first + std::min(lane, count - 1)) * width];
      for (std::size_t i = 0; i < columns.size(); ++i) input[i * lanes + lane] = row[columns[i]];
    }
    program.run();
    visit(program.output(), count);
  }
}

}  // namespace bmod::latent
