#include "lang/graph/loops/scan_node.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/graph/affine.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/fold.hpp"
#include "lang/graph/loops/batch.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// The range is in the key, since a node is built again only when the key of an argument changes.
Expr scan_placeholder(std::size_t k, std::size_t size, Range range) {
  const Key bounds = combine(std::bit_cast<Key>(range.low), std::bit_cast<Key>(range.high));
  return Expr::unknown(combine(combine(key_of("scan"), 2 * k + range.whole), bounds), size, range);
}

// A bound that has to move jumps to the next of 0, 1 and infinity, so that a few rounds settle it.
Range widened(Range old, Range next) {
  const auto beyond = [](double x) { return x <= 0 ? 0 : x <= 1 ? 1 : infinity; };
  return {next.low < old.low ? 0 - beyond(-next.low) : old.low, next.high > old.high ? beyond(next.high) : old.high,
          old.whole && next.whole};
}

// Errors and gaps have to be seen from outside, so a constant that has them is an argument.
bool can_be_in_body(const Expr& node) {
  return node.known() && node->errors.empty() && std::ranges::none_of(node.values(), is_missing);
}

std::vector<Index> tracks_of(std::span<const Expr> befores, std::span<const Expr> afters) {
  KeyMap<std::uint32_t> followers;  // by the placeholder that they lag
  for (std::uint32_t k = 0; k < afters.size(); ++k) followers.emplace(afters[k].key(), k);
  std::vector<bool> is_lag(afters.size()), is_placed(afters.size());
  for (const Expr& before : befores) {
    if (followers.contains(before.key())) is_lag[followers.at(before.key())] = true;
  }
  Index heads = consecutive(afters.size());
  std::ranges::stable_partition(heads, [&](std::uint32_t k) { return !is_lag[k]; });  // a ring of lags starts anywhere
  std::vector<Index> tracks;
  for (std::uint32_t k : heads) {
    if (!is_placed[k]) tracks.emplace_back();
    while (!is_placed[k]) {
      is_placed[k] = true;
      tracks.back().push_back(k);
      if (followers.contains(befores[k].key())) k = followers.at(befores[k].key());
    }
  }
  return tracks;
}

}  // namespace

std::pair<std::shared_ptr<const Scan>, Expr> Scan::of(const Recurrence& recurrence, bool backward) {
  Body body{recurrence.steps, 0, backward};
  std::vector<Expr> args;
  for (const auto& [before, initial, after] : recurrence.states) {
    body.placeholders.push_back(before);
    body.afters.push_back(broadcast(after, before.size()));
    args.push_back(broadcast(initial, before.size()));
  }
  body.tracks = tracks_of(body.placeholders, body.afters);
  const KeySet reads_state = dependent_nodes(body.afters, UnknownSet(body.placeholders));
  Batch batch(body.steps);
  for (const auto& [placeholder, rows] : recurrence.inputs) batch.set(placeholder, rows);
  const auto stays = [&](const Expr& node) {
    if (reads_state.contains(node.key())) return true;
    if (node->args.empty() || !batch.varies(node)) return false;
    const Expr rows = batch(node);
    return !rows || !rows->errors.empty();  // one error is carried more quickly, and more tightly, than one a row
  };
  std::vector<Expr> outside = topological(body.afters, stays);
  std::erase_if(outside, [&](const Expr& node) { return stays(node) || can_be_in_body(node); });
  std::stable_partition(outside.begin(), outside.end(), [&](const Expr& node) { return batch.varies(node); });
  for (const Expr& node : outside) {
    body.placeholders.push_back(node);
    body.inputs += batch.varies(node);
    args.push_back(batch.varies(node) ? batch(node) : node);
  }
  const auto operation = std::make_shared<const Scan>(std::move(body), args);
  return {operation, call(operation, std::move(args), operation->track_starts_.back())};
}

Scan::Scan(Body body, std::span<const Expr> args) : body_(std::move(body)) {
  std::vector<Expr> own, afters, unknown;
  for (std::size_t k = 0; k < args.size(); ++k) own.push_back(scan_placeholder(k, width(k), args[k].range()));
  for (std::size_t round = 0, moved = 1; moved > 0; ++round) {
    afters = step(own);
    moved = 0;
    for (const Index& track : body_.tracks) {
      Range next = afters[track[0]].range();
      for (const std::size_t k : track) {
        const Range old = own[k].range();
        next = round == 0 ? hull(old, next) : widened(old, next);
        const Expr wider = scan_placeholder(k, width(k), next);
        moved += wider.key() != own[k].key();
        own[k] = wider;
      }
    }
  }
  body_.placeholders = std::move(own);
  body_.afters = std::move(afters);

  key_ = combine(combine(body_.steps, body_.inputs), body_.backward);
  starts_.resize(states());
  for (const Index& track : body_.tracks) {
    const std::size_t row = width(track[0]), depth = track.size();
    for (std::size_t lag = 0; lag < depth; ++lag) {
      starts_[track[lag]] = track_starts_.back() + (body_.backward ? lag : depth - 1 - lag) * row;
      key_ = combine(combine(key_, 2 * track[lag] + (lag == 0)), body_.afters[track[lag]].key());
    }
    track_starts_.push_back(track_starts_.back() + (body_.steps + depth) * row);
    widths_before_.push_back(widths_before_.back() + row);
  }
  limits::check_array_size(static_cast<double>(track_starts_.back()));
  for (std::size_t k = 0; k < args.size(); ++k) {
    if (k < states() || !args[k].known()) unknown.push_back(body_.placeholders[k]);
  }
  has_gradient_ = bmod::has_gradient(concat(body_.afters), unknown);
}

std::vector<Expr> Scan::computed() const {
  std::vector<Expr> afters;
  for (const Index& track : body_.tracks) afters.push_back(body_.afters[track[0]]);
  return afters;
}

std::size_t Scan::numbers_in_step() const {
  std::size_t count = 0;
  for (const Expr& node : topological(computed())) count += node.size();
  return count;
}

std::size_t Scan::track_at(std::size_t position) const {
  return std::ranges::upper_bound(track_starts_, position) - track_starts_.begin() - 1;
}

std::size_t Scan::with_fewer_steps(std::size_t position, std::size_t steps) const {
  return position - (body_.steps - steps) * widths_before_[track_at(position)];
}

Range Scan::range(std::size_t first, std::size_t last) const {
  Range range{infinity, -infinity, true};
  for (std::size_t track = track_at(first); track <= track_at(last); ++track)
    range = hull(range, body_.placeholders[body_.tracks[track].back()].range());  // a lag's holds those before it
  return range;
}

Expr Scan::rows_in(const Expr& result, std::size_t state, std::size_t first, std::size_t count) const {
  return slice(result, start(state) + first * width(state), count * width(state));
}

Expr Scan::befores_in(const Expr& result, std::size_t state) const {
  return rows_in(result, state, body_.backward ? 1 : 0, body_.steps);
}

Expr Scan::afters_in(const Expr& result, std::size_t state) const {
  return rows_in(result, state, body_.backward ? 0 : 1, body_.steps);
}

std::vector<Expr> Scan::step(std::span<const Expr> values) const {
  Substitution given;
  for (std::size_t k = 0; k < values.size(); ++k) given.set(body_.placeholders[k], values[k]);
  std::vector<Expr> afters;
  for (const Expr& after : body_.afters) afters.push_back(given(after));
  return afters;
}

Expr Scan::on(std::vector<Expr> args, std::size_t steps) const {
  Body body = body_;
  body.steps = steps;
  const auto operation = std::make_shared<const Scan>(std::move(body), args);
  return call(operation, std::move(args), operation->track_starts_.back());
}

Expr Scan::unrolled(std::span<const Expr> args, std::size_t steps) const {
  std::vector<Expr> values(args.begin(), args.end()), all;
  std::vector<std::vector<Expr>> rows;  // of each track, in the order of the steps
  for (const Index& track : body_.tracks) {
    rows.emplace_back();
    for (auto k = track.rbegin(); k != track.rend(); ++k) rows.back().push_back(args[*k]);
  }
  for (std::size_t done = 0; done < steps; ++done) {
    poll_interrupt();
    const std::size_t t = body_.backward ? steps - 1 - done : done;
    for (std::size_t k = states(); is_input(k); ++k) values[k] = slice(args[k], t * width(k), width(k));
    std::ranges::move(step(values), values.begin());
    for (std::size_t j = 0; j < rows.size(); ++j) rows[j].push_back(values[body_.tracks[j][0]]);
  }
  for (std::vector<Expr>& track : rows) {
    if (body_.backward) std::ranges::reverse(track);
    std::ranges::move(track, std::back_inserter(all));
  }
  return concat(std::move(all));
}

std::vector<Expr> Scan::seen_by_steps(const Expr& call) const {
  std::vector<Expr> rows = call->args;
  for (std::size_t k = 0; k < states(); ++k) rows[k] = befores_in(call, k);
  return rows;
}

std::vector<Expr> Scan::step_in_batch(std::span<const Expr> rows) const {
  Batch batch(body_.steps);
  std::vector<Expr> values(rows.begin(), rows.end());
  Key key = key_;
  for (const Expr& each : rows) key = combine(key, each.key());
  for (std::size_t k = 0; k < states() + body_.inputs; ++k) {
    values[k] = Expr::unknown(combine(key, k), width(k));
    batch.set(values[k], rows[k]);
  }
  std::vector<Expr> afters = step(values);
  for (Expr& after : afters) {
    if (!(after = batch(after))) return {};
  }
  return afters;
}

std::vector<Expr> Scan::at_every_step(const Expr& call) const { return step_in_batch(seen_by_steps(call)); }

std::shared_ptr<const Scan> Scan::linear_part(const Expr& call, const Varies& varies) const {
  KeyMap<Expr> parts;  // of the nodes that vary
  for (std::size_t k = 0; k < call->args.size(); ++k) {
    if (k < states() || varies(k)) parts[body_.placeholders[k].key()] = body_.placeholders[k];
  }
  const auto has_part = [&](const Expr& node) { return parts.contains(node.key()); };
  const auto part_of = [&](const Expr& e) { return has_part(e) ? parts.at(e.key()) : broadcast(0.0, e.size()); };
  for (const Expr& node : topological(body_.afters)) {
    if (std::ranges::none_of(node->args, has_part)) continue;
    const Varies arg_varies = [&](std::size_t k) { return has_part(node.arg(k)); };
    if (!is_linear_in(node, arg_varies)) return nullptr;
    const Scan* inner = as_scan(node);
    std::vector<Expr> args = node->args;
    for (std::size_t k = 0; k < args.size(); ++k) {
      if (arg_varies(k) || is_term_of(node, k)) args[k] = part_of(args[k]);
    }
    parts.emplace(node.key(), inner ? inner->linear_part(node, arg_varies)->on(std::move(args), inner->body_.steps)
                                    : rebuild(node, std::move(args)));
  }
  Body body = body_;
  for (Expr& after : body.afters) after = part_of(after);
  return std::make_shared<const Scan>(std::move(body), call->args);
}

bool Scan::is_homogeneous(const Expr& call, const Varies& varies) const {
  const std::shared_ptr<const Scan> linear = linear_part(call, varies);
  const auto starts_from_zero = [&](std::size_t k) { return varies(k) || call.arg(k).is_all(0); };
  return linear && linear->key_ == key_ && std::ranges::all_of(consecutive(states()), starts_from_zero);
}

void Scan::evaluate(std::span<const std::span<const double>> args, std::span<double> result) const {
  const std::vector<Expr> afters = computed();
  Folder folder(body_.placeholders, afters);
  const UnknownSet read(unknowns_in(afters));
  Index by_row = consecutive(states() + body_.inputs);
  std::erase_if(by_row, [&](std::size_t k) { return !read.contains(body_.placeholders[k]); });
  const auto row_of = [&](std::size_t k, std::size_t row) { return result.data() + start(k) + row * width(k); };
  for (std::size_t k = 0; k < args.size(); ++k) {
    if (k < states()) std::ranges::copy(args[k], row_of(k, body_.backward ? body_.steps : 0));
    if (!is_input(k)) std::ranges::copy(args[k], folder.input(k));
  }
  for (std::size_t done = 0; done < body_.steps; ++done) {
    poll_interrupt();
    const std::size_t t = body_.backward ? body_.steps - 1 - done : done;
    for (const std::size_t k : by_row)
      std::copy_n(k < states() ? row_of(k, t + body_.backward) : &args[k][t * width(k)], width(k), folder.input(k));
    folder.run();
    for (std::size_t j = 0; j < afters.size(); ++j)
      std::ranges::copy(folder.output(j), row_of(body_.tracks[j][0], t + !body_.backward));
  }
}

// A scan the other way carries the adjoints of the states. Given those, the steps no longer wait for one another.
std::vector<Expr> Scan::adjoints(const Expr& call, const Expr& adjoint) const {
  const std::size_t count = call->args.size(), steps = body_.steps, last_row = body_.backward ? 0 : steps;
  Key key = combine(call.key(), adjoint.key());  // so that no argument can hold a stand-in
  Substitution real;
  const auto fresh = [&](std::size_t size, Range range = {}) { return Expr::unknown(++key, size, range); };
  const auto stand_in = [&](const Expr& e) {
    const Expr node = fresh(e.size(), e.range());
    real.set(node, e);
    return node;
  };

  Recurrence back{steps};
  std::vector<Expr> all_steps, one_step;
  for (const Expr& rows : seen_by_steps(call)) {
    const std::size_t k = one_step.size();
    const bool by_row = k < states() + body_.inputs;
    all_steps.push_back(stand_in(rows));
    one_step.push_back(by_row ? fresh(width(k), rows.range()) : all_steps.back());
    if (by_row) back.inputs.push_back({one_step.back(), rows});
  }
  const std::vector<Expr> afters = step(one_step), all_afters = step_in_batch(all_steps);
  std::vector<bool> is_lag(states(), true);  // rows that are shared count once, with the state that computes them
  for (const Index& track : body_.tracks) is_lag[track[0]] = false;
  Expr pull = 0.0;
  for (std::size_t k = 0; k < states(); ++k) {
    back.states.push_back({fresh(width(k)), is_lag[k] ? 0.0 : rows_in(adjoint, k, last_row, 1)});
    pull = pull + sum(back.states[k].before * afters[k]);
  }
  std::vector<Expr> slopes = gradient(pull, one_step);
  if (call.size() == steps + 1)  // with one number for a state, the whole derivative of a step is hoisted
    slopes[0] = times_or_zero(back.states[0].before, gradient(afters[0], {one_step.data(), 1})[0]);
  for (std::size_t k = 0; k < states(); ++k) {
    if (!is_lag[k]) back.inputs.push_back({fresh(width(k)), befores_in(adjoint, k)});
    back.states[k].after = real(slopes[k]) + (is_lag[k] ? 0.0 : back.inputs.back().placeholder);
  }
  Index wanted;
  for (std::size_t k = states(); k < count; ++k) {
    if (call.arg(k).known()) continue;
    wanted.push_back(k);
    if (!all_afters.empty()) continue;
    const Expr total = fresh(width(k));  // a body that has no batched form leaves it all to the scan
    back.states.push_back({total, 0.0, is_input(k) ? real(slopes[k]) : total + real(slopes[k])});
  }
  const auto [reverse, carried] = of(back, !body_.backward);

  std::vector<Expr> result(count), by;
  pull = 0.0;
  for (std::size_t k = 0; k < states(); ++k) {
    result[k] = reverse->rows_in(carried, k, steps - last_row, 1);
    if (is_lag[k]) result[k] = result[k] + rows_in(adjoint, k, steps - last_row, 1);
    if (!all_afters.empty() && !is_lag[k]) pull = pull + sum(stand_in(reverse->befores_in(carried, k)) * all_afters[k]);
  }
  for (const std::size_t k : wanted) by.push_back(all_steps[k]);
  slopes = gradient(pull, by);
  for (std::size_t j = 0; j < wanted.size(); ++j) {
    result[wanted[j]] = !all_afters.empty()   ? real(slopes[j])
                        : is_input(wanted[j]) ? reverse->afters_in(carried, states() + j)
                                              : reverse->rows_in(carried, states() + j, steps - last_row, 1);
  }
  return result;
}

std::vector<Expr> with_scans_unrolled(std::vector<Expr> roots, const UnknownSet& unknowns, std::size_t most_steps) {
  Substitution opened;
  for (const Expr& node : topological(roots, [&](const Expr& e) { return unknowns.may_be_in(e); })) {
    const Scan* operation = as_scan(node);
    if (operation == nullptr || operation->body().steps > most_steps || !depends_on(node, unknowns)) continue;
    most_steps -= operation->body().steps;
    std::vector<Expr> args;
    for (const Expr& arg : node->args) args.push_back(opened(arg));
    opened.set(node, operation->unrolled(args, operation->body().steps));
  }
  if (opened.empty()) return roots;
  for (Expr& root : roots) root = opened(root);
  return with_scans_unrolled(std::move(roots), unknowns, most_steps);  // a body may hold scans of its own
}

}  // namespace bmod
