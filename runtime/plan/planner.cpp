#include "runtime/plan/planner.hpp"

#include <algorithm>

#include "lang/base/run.hpp"
#include "runtime/infer/sample/mcmc/mcmc.hpp"

namespace bmod {

Key key_of(const Settings& settings) {
  Key key = combine(settings.seed, settings.method ? static_cast<Key>(*settings.method) : 0);
  for (const auto& count : {settings.draws, settings.chains, settings.warmup})
    key = combine(key, count ? *count + 1 : 0);
  return combine(key, std::bit_cast<Key>(settings.time_limit));
}

// Exact fits are cheap to make again, and a power study makes thousands, so only sampled ones are kept for good.
std::shared_ptr<const Fit> Planner::fit(const Part& part, const Settings& settings) {
  const Key key = combine(part.key(), key_of(settings));
  const auto make = [&] {
    const std::uint64_t before = work_done();
    Fit made = solve(part, settings, gradient_count_, depth);
    made.work = work_done() - before;
    made.key = key;
    made.is_cut_short = made.sampler && Run::current().deadline.has_cut_short();
    return made;
  };
  const auto kept = sampled_.find(key);
  std::shared_ptr<const Fit> found = kept != sampled_.end() ? kept->second : remembered<const Fit>(key, make);
  if (found->is_cut_short) Run::current().deadline.note_cut_short();
  if (found->sampler) sampled_.emplace(key, found);
  if (account && std::ranges::count(account->fits, found) == 0) account->fits.push_back(found);
  return found;
}

std::shared_ptr<const Fit> Planner::second_fit(const std::shared_ptr<const Fit>& first, const Settings& settings) {
  const MethodRow::Retry& next = row_of(first->method).after_unsettled;
  const bool is_partly_settled = unsettled_in(first->sampler.get()).has_value();
  if (next.method.empty() && !is_partly_settled) return first;
  const Key key = combine(first->key, key_of("chains"));
  auto second = remembered<const Fit>(key, [&] {
    Fit changed = *first;
    if (is_partly_settled ? settle(changed, settings, key, gradient_count_)
                          : retry(next, changed, settings, key, gradient_count_))
      changed.key = key;
    return changed;
  });
  if (second->key != key) return first;
  remark(is_partly_settled ? "The chains sat in different modes, so tempering weighed those for this answer."
                           : std::string(next.words));
  return second;
}

void Planner::remark(const std::string& text) {
  if (account && std::ranges::count(account->remarks, text) == 0) account->remarks.push_back(text);
}

const std::any* Planner::recall(Key key) {
  const auto found = std::ranges::find(recent_, key, &std::pair<Key, std::any>::first);
  if (found == recent_.end()) return nullptr;
  std::rotate(found, found + 1, recent_.end());
  return &recent_.back().second;
}

void Planner::remember(Key key, std::any value) {
  constexpr std::size_t most = 64;
  if (recent_.size() == most) recent_.erase(recent_.begin());
  recent_.emplace_back(key, std::move(value));
}

}  // namespace bmod
