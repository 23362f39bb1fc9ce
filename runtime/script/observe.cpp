#include "runtime/script/observe.hpp"

#include <algorithm>
#include <set>

#include "lang/graph/math.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/partial_vectors.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "runtime/script/weights.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

Index gaps_in(const Expr& values) {
  Index gaps;
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    if (is_missing(values.value(i))) gaps.push_back(i);
  }
  return gaps;
}

// Of data that are drawn again, only where their gaps are matters.
Array known_data(const ir::Node& data, const Passes& passes, Frame& frame) {
  Array values = located(data.span(), [&] { return evaluate_over(data, passes, frame); });
  if (const Redraw* redraw = frame.context.redraw) {
    std::vector<double> marks(values.data.size(), redraw->takes_all ? missing : 0);
    for (const std::uint32_t gap : missing_positions(values.data)) marks[gap] = missing;
    values.data = Expr(std::move(marks));
  }
  if (values.data.known()) return values;
  throw Error("what is observed must be known, but `{}` depends on an unknown", data.span().text())
      .hint("put the data left of `~`; `observe x == 1.5` or `observe x > 0` tells of an unknown itself")
      .at(data.span());
}

// One run of a likelihood: over all its passes, or in one of them.
class Likelihood {
 public:
  Likelihood(const ir::Step& step, const Passes& passes, Array values, Frame& frame)
      : step_(step),
        data_(step.parts[0]),
        passes_(passes),
        values_(std::move(values)),
        frame_(frame),
        context_(frame.context) {
    const ir::Node& source = step.parts[1];
    if (context_.prediction) context_.prediction->will_observe(identities_of(values_.shape));
    const FirstDistribution at_first = first_distribution(source, passes, identities_of(values_.shape), frame);
    const Distribution& first = distribution_in(at_first.value);
    if (context_.redraw && context_.redraw->takes_all && passes.dimensions.empty()) take_shape_from(first);
    check_kind(first);
    event_ = first.event;
    if (is_bare_empty(values_.shape) && size_of(event_) > 0)
      values_.shape.insert(values_.shape.end(), event_.begin(), event_.end());
    const Index all_slots = consecutive(frame.size());
    if (first.members.empty() && !at_first.was_sampled && !ir::reads_any(source, all_slots)) common_ = first.dist;
    dists_ =
        located(step.span(), [&] { return distributions_over(source, at_first, passes, labelled_shape(), frame); });
    if (ties_new_rows(first)) condition_on_fit();
  }

  // With `has_gaps_filled`, the gaps are unknowns already.
  void observe(bool has_gaps_filled = false) {
    if (!context_.redraw || context_.redraw->takes_all)
      check_parameters_present(dists_, context_.redraw ? Expr() : values_.data, shown_name(), shown_shape(), context_);
    const Index gaps = has_gaps_filled ? Index() : gaps_in(values_.data);
    // Comparisons and checks need to know which element each member is.
    const bool has_weights = step_.parts.size() > 2, is_in_order = data_.code != ir::Node::Code::index && !has_weights;
    if ((frame_.home.is_model || !is_in_order) && !context_.redraw)
      elements_ = element_keys(data_, passes_, values_.data.size(), frame_);
    if (has_weights && !context_.redraw) read_weights();
    std::size_t first = 0;
    std::vector<Expr> filled;
    for (const Dist& dist : dists_) {
      const Expr values = dist.size() == values_.data.size() ? values_.data : slice(values_.data, first, dist.size());
      if (!context_.redraw) add_term(dist, values, first);
      filled.push_back(gaps.empty() ? values : with_gaps_unknown(dist, values, first));
      first += dist.size();
    }
    const Expr all = concat(std::move(filled));
    if (context_.redraw && context_.redraw->takes_all && data_.source == &without_subscripts(*data_.source)) {
      context_.redraw->drawn = {all, values_.shape, values_.element};
    } else if (!all.known()) {
      fill_in(data_, passes_, gaps, gather(all, gaps), frame_);
    }
    if (!context_.redraw) context_.observations.push_back(record());
  }

  // The unknown that all the gaps are, if they are whole members with all their parameters.
  std::optional<Unknown> gaps_as_one() const {
    if (dists_.size() != 1 || !members_with_missing_parameters(dists_, context_).empty()) return std::nullopt;
    const Dist& dist = dists_[0];
    const Index gaps = gaps_in(values_.data);
    Index members;
    for (const std::uint32_t gap : gaps) {
      if (members.empty() || members.back() != gap / dist.width) members.push_back(gap / dist.width);
    }
    if (members.size() * dist.width != gaps.size()) return std::nullopt;
    Unknown unknown = pattern_of();
    unknown.prior = dist.take(members);
    unknown.node = Expr::unknown(combine(key_of_gaps(0), Expr(std::vector<double>(gaps.begin(), gaps.end())).key()),
                                 gaps.size(), unknown.prior.support().range());
    if (gaps.size() < values_.data.size())
      unknown.shape = {unknown.shape.size() == 1
                           ? Axis(gather(Expr(unknown.shape[0].labels()), gaps)->values, unknown.shape[0].element())
                           : Axis(gaps.size())};
    return unknown;
  }

 private:
  Observation record() const {
    const bool is_at_index = data_.code == ir::Node::Code::index && data_.operands.size() == 2 &&
                             data_.operands[1].code == ir::Node::Code::local;
    const Value time = !is_at_index                 ? Value::boolean(false)
                       : passes_.dimensions.empty() ? frame_[data_.operands[1].slot]
                                                    : passes_.dimensions[0].set[passes_.dimensions[0].set.size() - 1];
    return {&step_,
            frame_.home.history.back(),
            &frame_.home,
            spelling(without_subscripts(*data_.source)),
            values_.shape,
            event_,
            values_.element,
            dists_,
            common_,
            time.scalar() && time.scalar()->element == Element::number ? std::optional(time.scalar()->value)
                                                                       : std::nullopt};
  }

  bool ties_new_rows(const Distribution& distribution) const {
    return context_.prediction && context_.prediction->ties_new_rows(distribution.dist, distribution.event);
  }

  void condition_on_fit() {
    const std::string_view name = data_.span().text();
    const auto fitted = std::ranges::find(context_.observations, &step_, &Observation::step);
    if (!passes_.dimensions.empty() || std::ranges::count(context_.observations, &step_, &Observation::step) != 1)
      throw cannot_condition(name);
    const Expr data = side_of(evaluate(data_, frame_), Side::fitted).array("the data").data;
    if (!missing_positions(data).empty()) throw cannot_condition(name);
    before_data_ = dists_[0];
    dists_[0] = context_.prediction->conditioning.distribution(dists_[0], fitted->dists[0], data, name);
  }

  // Data that are drawn again take the shape of their distribution where that has changed.
  void take_shape_from(const Distribution& distribution) {
    if ((distribution.members.empty() && !ties_new_rows(distribution)) ||
        distribution.shape().size() < values_.shape.size())
      return;
    if (context_.prediction && context_.prediction->rows.is_surveying) return;
    values_.shape = distribution.shape();
    values_.data = broadcast(missing, size_of(values_.shape));
  }

  // In messages `y[t in 2..T]` is `y` with the indexes 2..T, and one pass of it is `y[7]`.
  bool is_indexed_by_passes() const {
    const auto is_index = [](const ir::Node& subscript, const Passes::Dimension& d) {
      return subscript.is_local() && subscript.slot == d.node->slot && d.set.labels();
    };
    return data_.code == ir::Node::Code::index && std::ranges::equal(data_.arguments(), passes_.dimensions, is_index);
  }

  std::string shown_name() const {
    if (is_indexed_by_passes()) return std::string(data_.operands[0].span().text());
    std::string labels;
    for (const ir::Node& subscript : data_.code == ir::Node::Code::index && passes_.dimensions.empty()
                                         ? data_.arguments()
                                         : std::span<const ir::Node>()) {
      const bool is_name = subscript.is_local() || subscript.code == ir::Node::Code::name;
      const Value label = is_name ? side_of(evaluate(subscript, frame_), Side::now) : Value::vector({});
      if (!label.scalar()) return std::string(data_.span().text());
      labels += (labels.empty() ? "" : ", ") + written(label.scalar()->value, label.scalar()->element);
    }
    return labels.empty() ? std::string(data_.span().text())
                          : fmt::format("{}[{}]", data_.operands[0].span().text(), labels);
  }

  Shape shown_shape() const {
    Shape shape = values_.shape;
    for (std::size_t k = 0; k < passes_.dimensions.size() && is_indexed_by_passes(); ++k) {
      const std::vector<double>& labels = passes_.dimensions[k].set.labels()->data->values;
      if (std::ranges::adjacent_find(labels, std::greater_equal<>()) == labels.end())
        shape[k] = Axis(labels, passes_.dimensions[k].set.labels()->element);
    }
    return shape;
  }

  // `y[k in labels]` pairs with parameters and weights as those labels do, unless some repeat.
  Shape labelled_shape() const {
    Shape shape = values_.shape;
    for (std::size_t k = 0; k < passes_.dimensions.size() && is_indexed_by_passes(); ++k) {
      const IndexSet& set = passes_.dimensions[k].set;
      const std::vector<double>& labels = set.labels()->data->values;
      const bool is_sorted = std::ranges::adjacent_find(labels, std::greater_equal<>()) == labels.end();
      if (labels.size() != shape[k].length() ||
          (!is_sorted && std::set(labels.begin(), labels.end()).size() < labels.size()))
        continue;
      shape[k] = set.axis();
      shape[k].identity = values_.shape[k].identity;
    }
    return shape;
  }

  Unknown pattern_of() const {
    return {.name = context_.redraw ? context_.redraw->name : shown_name(),
            .shape = shown_shape(),
            .element = values_.element,
            .span = step_.span(),
            .scope = frame_.home.key,
            .role = context_.redraw ? Unknown::Role::future : Unknown::Role::missing,
            .before_data = before_data_};
  }

  Key key_of_gaps(std::size_t first) const {
    const Key place = combine(combine(frame_.key, key_of("gaps in " + shown_name())), first);
    return context_.redraw ? combine(combine(place, context_.redraw->key), step_.span().begin)
                           : combine(place, context_.observations.size());
  }

  void check_kind(const Distribution& distribution) {
    const bool gives_text = distribution.element == Element::text;
    if (all_missing(values_.data)) values_.element = distribution.element;
    if (gives_text == (values_.element == Element::text)) return;
    if (values_.why_text) throw Error(*values_.why_text).at(data_.span());
    throw Error("`{}` holds {}, but `{}` gives {}", data_.span().text(), gives_text ? "numbers" : "texts",
                distribution.dist.name(), gives_text ? "texts" : "numbers")
        .hint(
            "{}",
            gives_text
                ? "text(x) converts numbers"
                : "compare it with a label, as in y == \"yes\", or use Categorical with probabilities that have labels")
        .at(data_.span());
  }

  void check_possible(const Dist& dist, const Expr& kept, const Index& members, std::size_t first) const {
    const auto impossible = dist.has_density() ? find_impossible(dist, kept.values()) : std::nullopt;
    if (!impossible) return;
    const std::size_t position =
        first + (members.empty() ? impossible->member : members[impossible->member]) * dist.width;
    Shape shape = shown_shape();
    if (dist.width == 1) {
      const std::string value = written(values_.data.value(position), values_.element),
                        name = shown_name() + subscript(shape, position);
      throw Error("`{}` cannot give {}: {}", dist.name(),
                  name == value ? value : fmt::format("`{}`, which is {}", name, value), impossible->reason)
          .at(data_.span());
    }
    while (!shape.empty() && size_of(shape) * dist.width > values_.data.size()) shape.pop_back();
    throw Error("`{}` cannot give `{}{}`: {}", dist.name(), shown_name(), subscript(shape, position / dist.width),
                impossible->reason)
        .at(data_.span());
  }

  Term term_of(const Expr& value, const Dist& dist) const {
    return {Term::Kind::observation, value, dist, spelling(without_subscripts(*data_.source)), step_.span(),
            frame_.home.key};
  }

  void read_weights() {
    Shape members = labelled_shape();
    members.resize(members.size() - event_.size());
    const bool are_members =
        std::ranges::all_of(dists_, [&](const Dist& dist) { return dist.width == size_of(event_); });
    if (!are_members || (size_of(event_) > 1 && !gaps_in(values_.data).empty()))
      throw Error("`weights` cannot go with a sequence, or with vectors that have gaps").at(step_.parts[2].span());
    weights_ = weights_of_members(step_.parts[2], members, passes_, frame_);
  }

  // Of the members that have no gap.
  void add_term(const Dist& dist, const Expr& values, std::size_t first) const {
    const bool is_complete = std::ranges::none_of(values.values(), is_missing);
    Index whole;
    for (std::size_t member = 0; member < dist.count && !is_complete; ++member) {
      if (std::ranges::none_of(values.values().subspan(member * dist.width, dist.width), is_missing))
        whole.push_back(member);
    }
    if (is_complete ? values.size() == 0 : whole.empty()) return;
    Term term = is_complete ? term_of(values, dist) : term_of(take_rows(values, whole, dist.width), dist.take(whole));
    check_possible(term.dist, term.value, whole, first);
    for (std::size_t k = 0; k < term.dist.count && !elements_.empty(); ++k)
      term.members.push_back(elements_[first + (is_complete ? k : whole[k]) * dist.width]);
    if (!weights_) return context_.inference.model.add(std::move(term));
    const Expr own = slice(weights_, first / dist.width, dist.count);
    for (Term& part : weighted(term, is_complete ? own : gather(own, whole)))
      context_.inference.model.add(std::move(part));
  }

  Expr with_gaps_unknown(const Dist& dist, const Expr& values, std::size_t first) const {
    const auto gaps_at = [&](std::size_t position, std::size_t width) -> std::size_t {
      return std::ranges::count_if(values.values().subspan(position, width), is_missing);
    };
    const std::vector<bool> undefined = members_with_missing_parameters({&dist, 1}, context_);
    const auto is_gap = [&](std::size_t position, std::size_t width) {
      return gaps_at(position, width) == width && (undefined.empty() || !undefined[position / width]);
    };
    Unknown pattern = pattern_of();
    if (dists_.size() > 1) pattern.shape = {Axis(values.size())};
    const Key key = key_of_gaps(first);
    const Expr filled = with_new_members(values, {&dist, 1}, is_gap, pattern, key, context_);
    if (dist.width == 1 || context_.redraw) return filled;
    std::vector<Expr> rows;
    for (std::uint32_t member = 0; member < dist.count; ++member) {
      const Expr row = slice(filled, member * dist.width, dist.width);
      const bool is_partial = gaps_at(member * dist.width, dist.width) % dist.width != 0;
      rows.push_back(is_partial ? observe_in_part(term_of(row, dist.take({member})), pattern, combine(key, member + 1),
                                                  data_.span(), context_)
                                : row);
    }
    return concat(std::move(rows));
  }

  const ir::Step& step_;
  const ir::Node& data_;
  const Passes& passes_;
  Array values_;
  Frame& frame_;
  Context& context_;
  Shape event_;
  std::vector<Dist> dists_;
  std::optional<Dist> common_;
  std::optional<Dist> before_data_;  // if new rows are conditioned on the fitted ones
  std::vector<Key> elements_;
  Expr weights_;  // of the members, if they are given
};

bool is_surveying(const Context& context) { return context.prediction && context.prediction->rows.is_surveying; }

}  // namespace

void observe_data(const ir::Step& step, const Passes& loops, Frame& frame) {
  Context& context = frame.context;
  if (context.redraw && !context.redraw->targets.contains(&step) && !is_surveying(context)) return;
  const ir::Node& data = step.parts[0];
  const bool is_one_row = context.prediction && data.code == ir::Node::Code::index && loops.dimensions.empty();
  const OwnRow row(context, is_one_row ? data.arguments() : std::span<const ir::Node>(),
                   is_one_row ? axes_of(evaluate(data.operands[0], frame)) : std::vector<Identity>(), frame);
  const Temporarily observing(context.is_observing, true);
  Likelihood likelihood(step, loops, known_data(data, loops, frame), frame);
  if (!is_surveying(context)) likelihood.observe();
}

bool may_have_gaps(const ir::Step& observation, Frame& frame) {
  const Context& context = frame.context;
  if (context.redraw) return context.redraw->targets.contains(&observation) && !is_surveying(context);
  const ir::Node* data = observation.parts.data();
  while (data->code == ir::Node::Code::index) data = data->operands.data();
  const ir::Node& root = ir::root_of(*data);
  if (root.code != ir::Node::Code::name || !frame.home.find(root.name)) return false;
  const bool is_column = data->code == ir::Node::Code::field && data->operands.data() == &root;
  return has_gaps(is_column ? evaluate(*data, frame) : frame.home.find(root.name)->so_far(), frame.context);
}

std::optional<Link> observed_link(const ir::Step& step, const Passes& loops, Frame& frame) {
  const Array values = known_data(step.parts[0], loops, frame);
  const Index gaps = gaps_in(values.data);
  if (gaps.empty()) return std::nullopt;
  return Link{gaps.size(), range_of_data(step.parts[0], frame),
              [&, gaps](const Expr& unknowns) { fill_in(step.parts[0], loops, gaps, unknowns, frame); },
              [&, values] { return Likelihood(step, loops, values, frame).gaps_as_one(); },
              [&, values] { Likelihood(step, loops, values, frame).observe(true); }};
}

}  // namespace bmod
