#include "runtime/plot/checks/replicates.hpp"

#include <algorithm>
#include <set>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/plot/checks/censoring.hpp"

namespace bmod {

Replicates::Replicates(const PlotCall& call, const Observed& observed, const Wish& wish)
    : observed_(observed), seed_(combine(call.inference().settings.seed, key_of("replicates"))) {
  const Model& model = call.inference().model;
  const auto is_number = [&](const ObservedRow& row) { return model.terms()[row.term].dist.width == 1; };
  const bool are_apart =
      model.position_of(observed.replicate.values.data) || observed.has_repeats() || wish.is_given_past;
  are_apart&& std::ranges::all_of(observed.rows, is_number) ? follow_terms(model) : follow_prediction(model);

  const Part fresh{fresh_};
  std::vector<Expr> uses = fresh.expressions();
  uses.push_back(rows_);
  uses.insert(uses.end(), wish.also.begin(), wish.also.end());
  draws_ = {unknowns_in(uses), wish.most};
  std::erase_if(draws_.nodes, [own = UnknownSet(fresh.nodes())](const Expr& node) { return own.contains(node); });
  if (draws_.nodes.empty()) return;
  const Expr all = concat(draws_.nodes);
  const Draws found = Posterior(call.inference(), all, call.viewpoint).draws(all);
  const Index kept = thinned(found.count, wish.most);
  draws_.count = kept.size();
  draws_.chains = kept.size() == found.count ? found.chains : 0;
  for (const std::size_t row : kept)
    std::copy_n(&found.values[row * all.size()], all.size(), std::back_inserter(draws_.values));
}

// Each row is drawn from the distribution that it was observed under.
void Replicates::follow_terms(const Model& model) {
  Index order(observed_.rows.size());
  std::uint32_t next = 0;
  for (const TermRows& own : rows_by_term(observed_, model)) {
    const Dist dist = own.term->dist.take(own.positions);
    fresh_.push_back(
        {Expr::unknown(combine(combine(key_of("rows again"), dist.key()), next), dist.size(), dist.support().range()),
         dist});
    for (const std::uint32_t row : own.rows) order[row] = next++;
  }
  rows_ = gather(concat(Part{fresh_}.nodes()), std::move(order));
}

void Replicates::follow_prediction(const Model& model) {
  Index elements;
  for (const ObservedRow& row : observed_.rows) elements.push_back(row.element);
  rows_ = gather(observed_.replicate.values.data, std::move(elements));
  std::set<std::size_t> futures;
  for (std::vector<std::size_t> open = model.positions_in({&rows_, 1}); !open.empty();) {
    const std::size_t position = open.back();
    open.pop_back();
    if (model.unknowns()[position].role == Unknown::Role::future && futures.insert(position).second)
      std::ranges::copy(model.links(position).parents, std::back_inserter(open));
  }
  for (const std::size_t position : futures) fresh_.push_back(model.unknowns()[position]);
}

void Replicates::for_each(const std::function<void(DataSet)>& visit) const {
  constexpr std::size_t numbers_at_once = 1 << 21;
  const Censoring censoring(observed_);
  const std::size_t width = draws_.width(), size = rows_.size();
  const std::size_t batch = std::max<std::size_t>(1, numbers_at_once / (width + size + Part{fresh_}.size()));
  Rng rng(seed_);
  for (std::size_t first = 0; first < draws_.count; first += batch) {
    Points points{draws_.nodes, std::min(batch, draws_.count - first)};
    std::copy_n(draws_.values.data() + first * width, points.count * width, std::back_inserter(points.values));
    draw_forward(fresh_, points, rng);
    const std::vector<double> values = values_at(rows_, points);
    for (std::size_t k = 0; k < points.count; ++k) {
      poll_interrupt();
      visit(censoring.applied({values.data() + k * size, values.data() + (k + 1) * size}, rng));
    }
  }
}

std::vector<DataSet> Replicates::all() const {
  std::vector<DataSet> sets;
  for_each([&](DataSet set) { sets.push_back(std::move(set)); });
  return sets;
}

void note_censoring(const Observed& observed, Figure& figure) {
  const auto count = std::ssize(observed.rows) - std::ranges::count(observed.set.readings, Reading::exact);
  if (count > 0)
    figure.note_once(fmt::format("{} of the {} values are censored, and the replicates are censored in the same way.",
                                 count, observed.rows.size()));
}

}  // namespace bmod
