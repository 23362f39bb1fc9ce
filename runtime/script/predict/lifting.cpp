// One operation on the sides of its operands.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/machine/variable_array.hpp"
#include "runtime/script/predict/prediction.hpp"

namespace bmod {
namespace {

constexpr std::string_view advice_on_ranges =
    "a range follows the new data if it is written 1..len(x); or else replace its end too";

bool is_extent(const Sides& sides) { return sides[Side::now].extent_of() != nullptr; }

bool are_distinct(const Value& subscript) {
  const Array* labels = subscript.boxed_array();
  return labels && labels->data.known() && labels->element != Element::boolean &&
         std::set(labels->data.values().begin(), labels->data.values().end()).size() == labels->data.size();
}

Value with_identity(const Value& range, const Identity& identity) {
  if (!range.boxed_array()) return range;
  Array array = *range.boxed_array();
  array.shape[0].identity = identity;
  return array;
}

// An array over labels, with the fitted element where there is one. A label that only the new rows have has no other
// value than its new one.
Value with_new_labels(const Sides& array) {
  const Value kept = whole_of(array[Side::kept]), now = whole_of(array[Side::now]);
  if (!kept.boxed_array() || !now.boxed_array() || kept.boxed_array()->shape.size() != now.boxed_array()->shape.size())
    return kept;
  Array all = *now.boxed_array();
  Index order = matching_positions(kept.boxed_array()->shape, all.shape);
  for (std::uint32_t i = 0; i < order.size(); ++i) order[i] = order[i] == unmatched ? i : all.data.size() + order[i];
  all.data = gather(concat({all.data, kept.boxed_array()->data}), std::move(order));
  return all;
}

// A running total of unknowns means what it did in the fit only if it runs over the same labels, as far as both go.
Value from_one_start(const Value& total, const ir::Node* node) {
  const auto* sides = total.object<Sides>();
  const Array* fitted = sides ? (*sides)[Side::fitted].boxed_array() : nullptr;
  if (!fitted || fitted->data.known() || fitted->shape.size() != 1) return total;
  return sides->changed([&](const Value& side) {
    return attempted(node, [&] {
      const Array* now = side.boxed_array();
      for (std::size_t i = 0; now && i < std::min(now->data.size(), fitted->data.size()); ++i) {
        if (now->shape[0].label(i) == fitted->shape[0].label(i)) continue;
        throw Error("with the new values this running total would leave out, or reorder, steps that were fitted")
            .hint("declare the steps from a fixed start, as in `e[t in 2019..max(year)]`");
      }
      return side;
    });
  });
}

}  // namespace

class Lifting {
 public:
  Lifting(Prediction& prediction, const Operation& how, std::span<const Value> operands, const Operate& operate)
      : prediction_(prediction), rows_(prediction.rows), how_(how), operands_(operands), operate_(operate) {
    for (const Value& operand : operands) {
      for_each_sides(operand, [&](Sides sides) {
        for (Sides::Pass& pass : sides.passes) pass.by_position = pass.by_position && how.kind != Operation::index;
        made_.absorb(sides);
        std::ranges::copy(rows_.among(axes_of(sides[sides[Side::kept].object<Fault>() ? Side::fitted : Side::kept])),
                          std::back_inserter(axes_));
        all_number_rows_ = all_number_rows_ && (sides.is_position || is_extent(sides));
        made_.is_position = made_.is_position || sides.is_position;
        has_extent_ = has_extent_ || is_extent(sides);
        is_tied_ = is_tied_ || sides.ties_rows;
        is_touched_ = true;
      });
    }
    made_.is_position = made_.is_position && all_number_rows_ && how.kind == Operation::shift;
    made_.is_sum = how.is_sum;
    made_.are_indices = how.reads_only_axes;
  }

  Value result() {
    if (how_.kind == Operation::range) return range();
    if (!is_touched_) return operate_(operands_);
    if (how_.kind == Operation::index) read_subscripts();
    if (rows_.is_surveying) return surveyed();
    return how_.accumulates ? from_one_start(computed(), how_.node) : computed();
  }

 private:
  using Choose = std::function<Value(const Sides& sides, std::size_t operand)>;

  std::vector<Value> chosen_sides(const Choose& choose) const {
    std::vector<Value> values;
    for (const Value& operand : operands_)
      values.push_back(with_leaves(operand, [&](const Value& leaf) {
        return leaf.object<Sides>() ? choose(*leaf.object<Sides>(), values.size()) : leaf;
      }));
    return values;
  }

  Value on(Side side, const Choose& choose = nullptr) const {
    const auto plainly = [](Side wanted) {
      return [wanted](const Sides& sides, std::size_t /*operand*/) { return sides[wanted]; };
    };
    const std::vector<Value> values = chosen_sides(choose ? choose : plainly(side));
    if (const auto fault = std::ranges::find_if(values, &Value::object<Fault>); fault != values.end()) return *fault;
    const OneSide looking(prediction_.context_, side);
    const bool minds_fit = how_.given_fit && side != Side::fitted && !axes_.empty();
    return attempted(how_.node, [&] {
      return minds_fit ? how_.given_fit(values, chosen_sides(plainly(Side::fitted))) : operate_(values);
    });
  }

  // Its ends say where rows are, so they are never constants of the fit.
  Value range() {
    made_.is_position = true;
    const Value now = on(Side::now);
    if (!made_.passes.empty()) return made_.with_all(with_identity(now, nullptr));
    const Value fitted = is_touched_ ? on(Side::fitted) : now;
    const Array* before = fitted.boxed_array();
    if (!before) return is_touched_ ? made_.with(fitted, now, now) : operate_(operands_);
    Identity identity = before->shape[0].identity;
    if (!identity) identity = rows_.identity_for(combine(std::bit_cast<std::uintptr_t>(how_.node), before->data.key()));
    const Value old = with_identity(fitted, identity);
    if (!rows_.are(identity) && !is_touched_) return old;
    if (!rows_.are(identity))
      return made_.with(old, with_identity(on(Side::kept), identity), with_identity(now, identity));
    if (!rows_.is_surveying) made_.losses.clear();
    const auto counts = rows_.is_surveying || is_touched_ ? std::nullopt : rows_.replaced_with(identity);
    const bool stops_short =
        counts && counts->given > counts->fitted && before->data.range().high == static_cast<double>(counts->fitted);
    if (!stops_short) return made_.with(old, with_identity(now, identity), with_identity(now, identity));
    const Value longer = attempted(how_.node, [&] {
      if (prediction_.rows_added > 0)
        return operate(Operator::range, operands_[0], static_cast<double>(*counts->given));
      throw Error("this range ends at {}, but the new data have {} rows", counts->fitted, *counts->given)
          .hint("{}", advice_on_ranges);
    });
    return made_.with(old, with_identity(longer, identity), with_identity(longer, identity));
  }

  // A row's own elements, and its neighbours', are no summary of the rows.
  void read_subscripts() {
    const std::vector<Identity> source = axes_of(operands_[0]);
    const bool is_table = operands_[0].record() != nullptr;
    for (std::size_t k = 1; k < operands_.size() && k <= source.size() && (k == 1 || !is_table); ++k) {
      const auto* sides = operands_[k].object<Sides>();
      const Value label = side_of(operands_[k], Side::now);
      const std::vector<Identity> own = axes_of(operands_[k]);
      if (sides && !sides->passes.empty() && (sides->is_position || rows_.among(own).empty())) {
        rows_.note_selection(source[k - 1], row_of(operands_[k]));
        takes_own_rows_ = takes_own_rows_ || rows_.are(source[k - 1]);
      } else if (prediction_.own_row_ && k == 1 && rows_.are(source[0])) {
        const auto& [row, identity] = *prediction_.own_row_;
        takes_own_rows_ = label.scalar() && label.scalar()->value == row;
        is_doubtful_ = !takes_own_rows_;
        if (takes_own_rows_) rows_.note_selection(source[0], identity);
        if (takes_own_rows_) made_.passes.push_back({&prediction_.own_row_, identity, 1, false});
      }
      if (rows_.is_surveying && own.size() == 1 && own[0] && (!own[0]->is_replaced || (sides && sides->is_position)) &&
          are_distinct(label)) {
        rows_.note_selection(source[k - 1], own[0]);
        selects_ = true;
      }
    }
  }

  Value surveyed() {
    const Value value = on(Side::fitted);
    std::vector<Identity> kept = rows_.among(axes_of(value));
    if (const auto* distribution = value.object<Distribution>(); distribution && how_.kind == Operation::distribution)
      kept = identities_of(distribution->members);
    prediction_.feed(made_, kept);
    for (const Identity& axis : axes_) {
      const auto is_same = [&](const Identity& other) {
        return other && &other->whole_class() == &axis->whole_class();
      };
      if (takes_own_rows_ || selects_ || std::ranges::any_of(kept, is_same)) continue;
      if (how_.kind == Operation::distribution && prediction_.context_.is_observing) rows_.note_joint(axis);
      Sides loser;
      loser.losses = {{axis, nullptr}};
      made_.absorb(loser);
    }
    return made_.with_all(value);
  }

  Value fed_into_rows() const {
    const auto as_index = [&](const Sides& sides, std::size_t operand) {
      const bool numbers_rows =
          how_.kind == Operation::index
              ? operand > 0 && (sides.is_position || (is_extent(sides) && takes_own_rows_))
              : how_.kind == Operation::test && all_number_rows_ && (!made_.passes.empty() || !axes_.empty());
      return sides[numbers_rows ? Side::now : Side::kept];
    };
    if (has_extent_ && axes_.empty() && how_.kind == Operation::other) {
      Value sized = on(Side::kept, [](const Sides& sides, std::size_t /*operand*/) {
        return sides[is_extent(sides) ? Side::now : Side::kept];
      });
      if (!rows_.among(axes_of(sized)).empty()) return sized;
    }
    Value kept = on(Side::kept, as_index);
    if (!kept.object<Fault>() || how_.kind != Operation::index || !operands_[0].object<Sides>()) return kept;
    return on(Side::kept, [&](const Sides& sides, std::size_t operand) {
      return operand == 0 ? attempted(nullptr, [&] { return with_new_labels(sides); }) : as_index(sides, operand);
    });
  }

  Value computed() {
    const std::optional<Value> of_total = shares();
    if (of_total) made_.losses.clear();
    Value kept = of_total ? *of_total : fed_into_rows(), fitted = takes_own_rows_ ? kept : on(Side::fitted);
    if ((is_tied_ || how_.ties_rows) && !kept.object<Fault>()) {
      kept = attempted(how_.node, [&] { return with_ties(kept, fitted); });
      if (kept.object<Fault>()) return made_.with(fitted, kept, kept);
    }
    const std::vector<Identity> own = rows_.among(axes_of(kept.object<Fault>() ? fitted : kept));
    const bool is_moving = std::ranges::any_of(made_.passes, &Sides::Pass::by_position);
    const bool loses =
        !axes_.empty() && own.empty() && !takes_own_rows_ && !is_moving && how_.kind != Operation::distribution;
    if (!own.empty() || (!made_.passes.empty() && !loses)) {
      prediction_.feed(made_, own);
      made_.losses.clear();
      return made_.with(own.empty() ? kept : fitted, kept, made_.is_position ? on(Side::now) : kept);
    }
    Value now = on(Side::now);
    // A column that is not given still has a length.
    if (const auto* absent = now.object<Fault>(); absent && absent->rows > 0 && fitted.extent_of())
      now = Value::extent(static_cast<double>(absent->rows), fitted.extent_of());
    if (!loses || !prediction_.keeps(axes_, fitted, how_.is_reduction)) return made_.with(fitted, kept, now);
    made_.losses = {{axes_[0], how_.node}};
    const bool changes = !now.object() && !fitted.object() && key_of_value(now) != key_of_value(fitted);
    return is_doubtful_ && changes ? made_.with_all(attempted(how_.node, [&]() -> Value { throw another_row(); }))
                                   : made_.with(fitted, fitted, now);
  }

  // What a covariance of the new rows alone makes of fresh unknowns would have seen none of the data.
  Value with_ties(const Value& kept, const Value& fitted) {
    const std::string_view text = how_.node ? how_.node->span().text() : "the covariance";
    const std::size_t row_axes = rows_.among(axes_of(kept)).size();
    if (const auto* distribution = kept.object<Distribution>()) {
      if (!distribution->dist.traits().is_joint) throw cannot_condition(text);
      made_.ties_rows = prediction_.conditioning.has_tied_distribution = true;
      return kept;
    }
    if (kept.boxed_array() && row_axes > 1) {
      // The numbers may be as fitted though the points are not, if all have moved alike.
      made_.ties_rows = is_tied_ || std::ranges::any_of(axes_, &AxisIdentity::is_replaced) || fitted.object() ||
                        key_of_value(kept) != key_of_value(fitted);
      if (made_.ties_rows && prediction_.rows_added > 0) throw cannot_condition(text);
      return kept;
    }
    const bool is_summary = row_axes == 0 && made_.passes.empty() && !kept.object();
    return !is_tied_ || is_summary || kept.extent_of() ? kept : prediction_.conditioning.product(kept, fitted, text);
  }

  Error another_row() const {
    const std::string_view text = how_.node->span().text();
    return Error("`{}` could mean its fitted value or the new rows', since this statement defines one row from another",
                 text)
        .hint(
            "write `start = {0}` above to keep its fitted value; to follow the new rows, give this row an index, as in "
            "s[t in {1}..{1}] = x[t - 1]",
            text, written(prediction_.own_row_->first));
  }

  // What is divided by its own total is shares of that. They are no part of the fit unless they were observed.
  std::optional<Value> shares() const {
    const auto* total = how_.kind == Operation::division ? operands_[1].object<Sides>() : nullptr;
    if (!total || !total->is_sum || total->losses.empty() || !total->losses[0].at ||
        axes_.size() + made_.passes.size() == 0)
      return std::nullopt;
    const bool is_known = (*total)[Side::kept].known();
    if (is_known && (prediction_.is_observed || !prediction_.is_for_total)) return std::nullopt;
    if (!prediction_.is_observed) return on(Side::now);
    return attempted(how_.node, [&]() -> Value {
      throw Error("`{}` could keep its fitted value, or make these shares add up to 1 over the new rows",
                  total->losses[0].at->span().text())
          .hint("write softmax(log(w)) for shares of the new rows, or w / mean(w) / len(w) to keep the fitted total");
    });
  }

  Prediction& prediction_;
  Rows& rows_;
  const Operation& how_;
  std::span<const Value> operands_;
  const Operate& operate_;
  Sides made_;
  std::vector<Identity> axes_;  // the rows among the operands' axes
  bool is_touched_ = false, all_number_rows_ = true, has_extent_ = false;
  bool takes_own_rows_ = false, selects_ = false, is_doubtful_ = false, is_tied_ = false;
};

Value attempted(const ir::Node* place, const std::function<Value()>& work) {
  try {
    return work();
  } catch (const NeedsKnownValue&) {
    throw;
  } catch (Error& error) {
    if (dynamic_cast<const NoSuchIndex*>(&error) != nullptr && error.diagnostic.hint.empty())
      error.diagnostic.hint = advice_on_ranges;
    return std::make_shared<Fault>(std::move(error).at(place ? place->span() : Span()).diagnostic, 0);
  }
}

Value Prediction::apply(const Operation& how, std::span<const Value> operands, const Operate& operate) {
  return Lifting(*this, how, operands, operate).result();
}

// Where the observation is joint over the rows, a sum of unknowns along them is no constant. Nor has a new group one.
bool Prediction::keeps(std::span<const Identity> lost, const Value& fitted, bool is_reduction) const {
  if (fitted.object<Fault>() || (fitted.scalar() && std::isnan(fitted.scalar()->value))) return false;
  return std::ranges::any_of(lost, [&](const Identity& axis) {
    return (is_reduction || rows.have_constants(axis)) && (fitted.known() || !rows.are_joint(axis));
  });
}

void Prediction::feed(const Sides& value, std::span<const Identity> into) {
  for (const Sides::Loss& loss : value.losses) {
    for (const Identity& axis : into) rows.note_feedback(loss.rows, axis);
    for (const Sides::Pass& pass : value.passes) rows.note_feedback(loss.rows, pass.rows);
    if (loss.at && !rows.is_surveying) constants.emplace(loss.at->span().text());
  }
}

Value Prediction::settle(const Value& value, std::span<const Identity> axes) {
  std::vector<Identity> into = rows.among({axes.begin(), axes.end()});
  into.insert(into.end(), enclosing_.begin(), enclosing_.end());
  if (own_row_) into.push_back(own_row_->second);
  for_each_sides(value, [&](const Sides& sides) {
    if (!into.empty()) feed(sides, into);
    if (into.empty() || rows.is_surveying) settled_so_far.absorb(sides);
  });
  Value taken = side_of(value, into.empty() ? taking : Side::kept);
  if (const auto* fault = taken.object<Fault>()) throw Error(fault->diagnostic);
  return taken;
}

void Prediction::will_observe(std::span<const Identity> axes) {
  for (const Identity& axis : axes) rows.note_observed(axis);
  for (const Identity& axis : enclosing_) rows.note_observed(axis);
  if (own_row_) rows.note_observed(own_row_->second);
}

// Each side has cells of its own. An array whose elements a loop over the rows assigns has those rows.
void Prediction::assign(Value& array, std::span<const Value> subscripts, const Value& value, const Write& write) {
  Sides made;
  bool is_touched = false;
  for (const std::span<const Value> operands : {std::span<const Value>(&array, 1), subscripts, std::span(&value, 1)}) {
    for (const Value& operand : operands)
      for_each_sides(operand, [&](const Sides& sides) { is_touched = (made.absorb(sides), true); });
  }
  if (side) array = side_of(array, *side);
  if (side || !is_touched) return write(array, subscripts, value);
  const bool is_divided = array.object<Sides>() && !side_of(array, Side::kept).is_same(side_of(array, Side::now));
  for (const Side each : {Side::fitted, Side::kept, Side::now}) {
    Value& cells = made.values[static_cast<std::size_t>(each)] = side_of(array, each);
    cells = attempted(nullptr, [&] {
      if (!is_divided) cells = whole_of(cells);
      VariableArray& elements = VariableArray::in(cells, "");
      std::vector<Value> labels;
      for (const Value& subscript : subscripts) {
        elements.run_over(labels.size(), row_of(subscript));
        labels.push_back(
            side_of(subscript, row_of(subscript) || (own_row_ && each != Side::fitted) ? Side::now : each));
      }
      const bool has_rows = !made.passes.empty() || !rows.among(elements.identities()).empty();
      if (each != Side::fitted || made.passes.empty())
        write(cells, labels, side_of(value, has_rows && each == Side::now ? Side::kept : each));
      return cells;
    });
  }
  array = std::make_shared<Sides>(std::move(made));
}

OwnRow::OwnRow(Context& context, std::span<const ir::Node> subscripts, std::span<const Identity> axes, Frame& frame) {
  Prediction* prediction = context.prediction;
  if (!prediction || prediction->side || subscripts.empty() || axes.empty() || !prediction->rows.are(axes[0]) ||
      subscripts[0].code == ir::Node::Code::whole_axis)
    return;
  const Value label = evaluate(subscripts[0], frame), now = side_of(label, Side::now);
  if (now.scalar() && (!label.object<Sides>() || label.object<Sides>()->passes.empty()))
    row_.emplace(prediction->own_row_, std::pair(now.scalar()->value, axes[0]));
}

}  // namespace bmod
