#include "runtime/script/observe.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/script/context.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/evaluate.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/partial_vectors.hpp"
#include "runtime/script/replay.hpp"

namespace bmod {
namespace {

// The data with each `t in S` of its outermost index as plain `t`, which is added to the passes.
Expression with_bound_indexes(Expression data, Passes& passes, Scope& scope) {
  for (std::size_t k = 1; data.kind == Expression::Kind::index && k < data.operands.size(); ++k) {
    Expression& subscript = data.operands[k];
    if (!subscript.is_binding()) continue;
    passes.add(subscript.operands[0].name, subscript.operands[1], scope);
    subscript = Expression(subscript.operands[0]);
  }
  return data;
}

// One run of a likelihood: over all its passes, or in one of them.
class Likelihood {
 public:
  Likelihood(const Statement& statement, const Expression& data, const Passes& passes, Array values, Scope& scope)
      : statement_(statement),
        data_(data),
        passes_(passes),
        values_(std::move(values)),
        scope_(scope),
        context_(scope.context) {
    const Expression& source = statement.parts[1];
    if (passes.count() == 0) return;
    Scope first_pass = passes.enter(0, scope);
    const Value first_value = evaluate(source, first_pass);
    const Distribution& first =
        located(source.span, [&]() -> const Distribution& { return distribution_in(first_value); });
    if (context_.replay) context_.replay->shape_draws(values_, first, passes, data.span.text());
    check_kind(first);
    event_ = first.event;
    if (is_bare_empty(values_.shape) && size_of(event_) > 0)
      values_.shape.insert(values_.shape.end(), event_.begin(), event_.end());
    if (first.members.empty() && !mentions(source, passes.names())) common_ = first.dist;
    dists_ = located(statement.span, [&] { return distributions_over(source, first, passes, values_.shape, scope); });
  }

  void observe() {
    check_parameters_present(dists_, values_.data, shown_name(), shown_shape(), context_);
    std::size_t first = 0;
    std::vector<Expr> filled;
    for (const Dist& dist : dists_) filled.push_back(observe(dist, std::exchange(first, first + dist.size())));
    const Expr all = concat(std::move(filled));
    if (!all.known()) fill_in(data_, passes_, all, scope_);
  }

  void draw_again(Replay& replay) const {
    if (replay.is_recording) return;
    check_parameters_present(dists_, {}, shown_name(), shown_shape(), context_);
    Unknown pattern = pattern_of(Unknown::Role::future);
    pattern.name = fmt::format("predict({})", shown_name());
    const Expr drawn = add_unknowns(dists_, pattern, combine(replay.key, replay.draws_made++), context_);
    replay.keep_draws({drawn, values_.shape, values_.element}, data_, passes_, scope_);
  }

  Observation record(bool is_whole) const {
    Scope& home = scope_.home();
    return {&statement_,
            home.history.back(),
            &home,
            spelling(without_subscripts(data_)),
            values_.shape,
            event_,
            values_.element,
            dists_,
            common_,
            is_whole ? std::optional(passes_) : std::nullopt,
            is_whole ? data_ : Expression()};
  }

 private:
  // In messages `y[t in 2..T]` is `y` with the indexes 2..T, and one pass of it is `y[7]`.
  bool is_indexed_by_passes() const {
    const auto is_index = [](const Expression& subscript, const Passes::Dimension& d) {
      return subscript.name == d.index && d.set.labels();
    };
    return data_.kind == Expression::Kind::index && std::ranges::equal(data_.arguments(), passes_.dimensions, is_index);
  }

  std::string shown_name() const {
    if (is_indexed_by_passes()) return std::string(data_.operands[0].span.text());
    const auto is_known_index = [&](const Expression& subscript) {
      const Binding* index = subscript.kind == Expression::Kind::name ? scope_.find(subscript.name) : nullptr;
      return index && index->value.scalar() && !index->cells;
    };
    if (data_.kind != Expression::Kind::index || !std::ranges::all_of(data_.arguments(), is_known_index))
      return std::string(data_.span.text());
    std::string labels;
    for (const Expression& subscript : data_.arguments()) {
      const Scalar label = *scope_.find(subscript.name)->value.scalar();
      labels += (labels.empty() ? "" : ", ") + written(label.value, label.element);
    }
    return fmt::format("{}[{}]", data_.operands[0].span.text(), labels);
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

  Unknown pattern_of(Unknown::Role role) const {
    return {.name = shown_name(),
            .shape = shown_shape(),
            .element = values_.element,
            .span = statement_.span,
            .scope = context_.inference.scope,
            .role = role};
  }

  void check_kind(const Distribution& distribution) {
    const bool gives_text = distribution.element == Element::text;
    if (all_missing(values_.data)) values_.element = distribution.element;
    if (gives_text == (values_.element == Element::text)) return;
    if (values_.why_text) throw Error(*values_.why_text).at(data_.span);
    throw Error("`{}` holds {}, but `{}` gives {}", data_.span.text(), gives_text ? "numbers" : "texts",
                distribution.dist.name(), gives_text ? "texts" : "numbers")
        .hint(
            "{}",
            gives_text
                ? "text(x) converts numbers"
                : "compare it with a label, as in y == \"yes\", or use Categorical with probabilities that have labels")
        .at(data_.span);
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
          .at(data_.span);
    }
    while (!shape.empty() && size_of(shape) * dist.width > values_.data.size()) shape.pop_back();
    throw Error("`{}` cannot give `{}{}`: {}", dist.name(), shown_name(), subscript(shape, position / dist.width),
                impossible->reason)
        .at(data_.span);
  }

  Term term_of(const Expr& value, const Dist& dist) const {
    return {Term::Kind::observation, value, dist, spelling(without_subscripts(data_)), statement_.span,
            context_.inference.scope};
  }

  // Gives the values with their gaps as unknowns.
  Expr observe(const Dist& dist, std::size_t first) const {
    const Expr values = dist.size() == values_.data.size() ? values_.data : slice(values_.data, first, dist.size());
    const auto gaps_at = [&](std::size_t position, std::size_t width) -> std::size_t {
      return std::ranges::count_if(values.values().subspan(position, width), is_missing);
    };
    if (gaps_at(0, values.size()) == 0) {
      check_possible(dist, values, {}, first);
      if (values.size() > 0) context_.inference.model.add(term_of(values, dist));
      return values;
    }
    Index whole;
    for (std::size_t member = 0; member < dist.count; ++member) {
      if (gaps_at(member * dist.width, dist.width) == 0) whole.push_back(member);
    }
    if (!whole.empty()) {
      const Expr kept = take_rows(values, whole, dist.width);
      check_possible(dist.take(whole), kept, whole, first);
      context_.inference.model.add(term_of(kept, dist.take(whole)));
    }
    const Key key =
        combine(combine(combine(scope_.key, key_of("gaps in " + shown_name())), first), context_.observations.size());
    const std::vector<bool> undefined = members_with_missing_parameters({&dist, 1}, context_);
    const auto is_gap = [&](std::size_t position, std::size_t width) {
      return gaps_at(position, width) == width && (undefined.empty() || !undefined[position / width]);
    };
    Unknown pattern = pattern_of(Unknown::Role::missing);
    if (dists_.size() > 1) pattern.shape = {Axis(values.size())};
    const Expr filled = with_new_members(values, {&dist, 1}, is_gap, pattern, key, context_);
    if (dist.width == 1) return filled;
    std::vector<Expr> rows;
    for (std::uint32_t member = 0; member < dist.count; ++member) {
      const Expr row = slice(filled, member * dist.width, dist.width);
      const bool is_partial = gaps_at(member * dist.width, dist.width) % dist.width != 0;
      rows.push_back(is_partial ? observe_in_part(term_of(row, dist.take({member})), pattern, combine(key, member + 1),
                                                  data_.span, context_)
                                : row);
    }
    return concat(std::move(rows));
  }

  const Statement& statement_;
  const Expression& data_;
  const Passes& passes_;
  Array values_;
  Scope& scope_;
  Context& context_;
  Shape event_;
  std::vector<Dist> dists_;
  std::optional<Dist> common_;
};

Array known_data(const Expression& data, const Passes& passes, Scope& scope) {
  Array values = located(data.span, [&] { return evaluate_over(data, passes, scope); });
  if (scope.context.replay) values.data = broadcast(missing, values.data.size());
  if (values.data.known()) return values;
  throw Error("what is observed must be known, but `{}` depends on an unknown", data.span.text())
      .hint("put the data left of `~`; `observe x == 1.5` or `observe x > 0` tells of an unknown itself")
      .at(data.span);
}

}  // namespace

void observe_data(const Statement& statement, const Passes& loops, Scope& scope) {
  Context& context = scope.context;
  if (context.replay && !context.replay->targets.contains(&statement)) return;
  Passes passes = loops;
  const Expression data = with_bound_indexes(statement.parts[0], passes, scope);
  const auto run = [&](const Passes& over, Array values, Scope& inside) {
    Likelihood likelihood(statement, data, over, std::move(values), inside);
    context.replay ? likelihood.draw_again(*context.replay) : likelihood.observe();
    return likelihood.record(scope.is_lasting());
  };
  Array values = known_data(data, passes, scope);
  const Symbol root = root_name(data);
  const auto reads_data = [&](const Statement* reader) { return mentions(reader->parts[1], {&root, 1}); };
  const bool reads_itself = root && (reads_data(&statement) || std::ranges::any_of(passes.locals, reads_data));
  if (!reads_itself || passes.count() < 2 || std::ranges::none_of(values.data.values(), is_missing)) {
    Observation observation = run(passes, std::move(values), scope);
    if (!context.replay) context.observations.push_back(std::move(observation));
    return;
  }
  // Later elements may read the unknowns that stand for earlier gaps.
  count_passes(static_cast<double>(passes.count()), context);
  for (std::size_t pass = 0; pass < passes.count(); ++pass) {
    Scope inside = passes.enter(pass, scope);
    Observation observation = run({}, known_data(data, {}, inside), inside);
    observation.common.reset();
    observation.passes = pass + 1 == passes.count() && scope.is_lasting() ? std::optional(passes) : std::nullopt;
    if (!context.replay) context.observations.push_back(std::move(observation));
  }
}

}  // namespace bmod
