// The rule of `predict`, applied to each operation as statements run again. What has the rows is computed again. What
// has lost them keeps its fitted value where it is fed back into them, and is computed from the new rows where it is
// not. The machine calls this at each operation, loop and declaration, and knows nothing of the rule.
#pragma once

#include "runtime/script/context.hpp"
#include "runtime/script/predict/conditioning.hpp"
#include "runtime/script/predict/rows.hpp"
#include "runtime/script/predict/sides.hpp"

namespace bmod {

using Operate = std::function<Value(std::span<const Value>)>;

struct Operation {
  enum Kind : std::uint8_t {
    other,
    shift,  // +, -, min and max, which keep a position a position
    test,
    range,
    index,  // the array, then the subscripts
    division,
    distribution,
  };
  Kind kind = other;
  const ir::Node* node = nullptr;
  bool is_reduction = false, is_sum = false, ties_rows = false, reads_only_axes = false, accumulates = false;
  std::function<Value(std::span<const Value> values, std::span<const Value> fitted)> given_fit;  // see Builtin
};

class Prediction {
 public:
  Prediction(Context& context, Rebinding& bindings) : bindings(bindings), context_(context) {}

  // lifting.cpp
  Value apply(const Operation& how, std::span<const Value> operands, const Operate& operate);
  // The side that a statement takes, where it has these axes.
  Value settle(const Value& value, std::span<const Identity> axes);
  void will_observe(std::span<const Identity> axes);
  using Write = std::function<void(Value& array, std::span<const Value> subscripts, const Value& value)>;
  void assign(Value& array, std::span<const Value> subscripts, const Value& value, const Write& write);

  // looping.cpp
  // What `run` gives, which loops over sets that `dimension` has read. `before` is the same variables before it.
  std::vector<Value> over_passes(std::span<const Value> before, bool may_return,
                                 const std::function<std::vector<Value>()>& run);
  Passes::Dimension dimension(const ir::Node& node, const Value& set, Frame& frame);
  void follow_counter(const ir::Step& repetition, Frame& frame);  // `while i <= len(x)` runs over the rows too
  Value passing(const Value& test);                               // of a comprehension's `if`
  Identity rows_passed(const Identity& outermost) const;

  // matching.cpp
  void identify(Place array, Shape& axes);  // all its pieces get the same identities
  // An unknown keeps the elements whose labels it had. Those that are new, or that go with the rows, are drawn anew.
  Expr declare(Place array, const Shape& shape, std::span<const Dist> priors, const Unknown& pattern);
  Expr declare(const Array* fitted, const Shape& shape, std::span<const Dist> priors, Unknown pattern, Key key);
  Expr declare_in_pass(std::span<const Dist> priors, const Unknown& pattern, Key key);
  bool ties_new_rows(const Dist& dist, const Shape& shape) const;  // the entries of one value are the rows
  const std::string& name_of(Place place) const { return context_.names.text(place.name); }

  Rebinding& bindings;
  Rows rows;
  Conditioning conditioning;
  Key key = 0;                      // of the replacements
  std::size_t rows_added = 0;       // for `next`, after the fitted ones
  std::optional<Side> side;         // while an operation runs on one side: every name gives that side
  Side taking = Side::kept;         // what a statement or a loop takes of a value that does not meet the rows
  Sides settled_so_far;             // the losses of all that the running statement has taken
  std::set<std::string> constants;  // for `explain`
  bool is_observed = false;         // the running statement leads to an observation
  bool is_for_total = false;        // the target has lost the rows

 private:
  friend class Lifting;
  friend class OwnRow;
  friend class WithinRows;

  struct Loop {
    Sides depends_on;
    std::vector<const void*> own;
    std::vector<Identity> rows;
    bool is_touched = false, differs = false;
  };

  void feed(const Sides& value, std::span<const Identity> into);
  bool keeps(std::span<const Identity> lost, const Value& fitted, bool is_reduction) const;

  Context& context_;
  Loop* loop_ = nullptr;
  std::vector<Identity> enclosing_;  // the rows of the script's loops that run pass by pass
  std::optional<std::pair<double, Identity>> own_row_;
};

template <typename Apply>
Value lifted(Context& context, const Operation& how, std::span<const Value> operands, const Apply& apply) {
  return context.prediction && !context.prediction->side ? context.prediction->apply(how, operands, apply)
                                                         : apply(operands);
}

inline Value settled(Value value, std::span<const Identity> axes, Context& context) {
  return context.prediction && !context.prediction->side ? context.prediction->settle(value, axes) : std::move(value);
}

inline Value passing(Value test, Context& context) {
  return context.prediction && !context.prediction->side ? context.prediction->passing(test) : std::move(test);
}

// These last until the end of the block, and do nothing outside `predict`.

// In `s[1] = x[1]`, where s has the rows, x[1] is that row's own and no constant of the fit.
class OwnRow {
 public:
  OwnRow(Context& context, std::span<const ir::Node> subscripts, std::span<const Identity> axes, Frame& frame);

 private:
  std::optional<Temporarily<std::optional<std::pair<double, Identity>>>> row_;
};

class WithinRows {
 public:
  WithinRows(Context& context, std::span<const Identity> axes);

 private:
  std::optional<Temporarily<std::vector<Identity>>> rows_;
};

class OneSide {
 public:
  OneSide(Context& context, Side side) {
    if (context.prediction) side_.emplace(context.prediction->side, side);
  }

 private:
  std::optional<Temporarily<std::optional<Side>>> side_;
};

// Names mean what they did in the fit, as they must for a question or a model.
class AsFitted {
 public:
  explicit AsFitted(Context& context)
      : prediction_(context.prediction), none_(context.prediction, nullptr), no_redraw_(context.redraw, nullptr) {
    if (prediction_) prediction_->bindings.exchange();
  }
  ~AsFitted() {
    if (prediction_) prediction_->bindings.exchange();
  }

 private:
  Prediction* prediction_;
  Temporarily<Prediction*> none_;
  Temporarily<Redraw*> no_redraw_;
};

// An error as a value.
Value attempted(const ir::Node* place, const std::function<Value()>& work);

}  // namespace bmod
