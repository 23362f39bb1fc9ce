// `predict`: the statements that lead to the target run again, with some known values replaced.
#include <algorithm>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/replacements.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

using Places = std::set<Place>;

bool meets(const Places& a, const Places& b) {
  return std::ranges::any_of(a, [&](const Place& place) { return b.contains(place); });
}

struct PastStatement {
  const ir::Routine* routine;
  Home* home;
  Places reads, defines;
  bool observes_target = false;

  const ir::Step& step() const { return routine->body[0]; }
};

// Those that can run again, in order. An answer keeps its value, and functions and models read names as they stand.
std::vector<PastStatement> statements_above(const DataMention& target, Context& context) {
  using enum Statement::Kind;
  std::vector<PastStatement> all;
  for (Home* home = target.home; home != nullptr; home = home->parent) {
    for (auto routine = home->history.rbegin(); routine != home->history.rend(); ++routine) {
      const Statement::Kind kind = (*routine)->body[0].kind;
      if (kind != data && kind != definition && kind != prior && kind != likelihood && kind != loop && kind != query)
        continue;
      PastStatement past{
          routine->get(), home, {}, {}, std::ranges::count(target.observations, *routine, &Observation::outermost) > 0};
      for (const ir::Name name : ir::names_defined(past.step())) past.defines.insert({home, name});
      const auto is_settled = [](const Place& place) {
        const Binding* binding = place.binding();
        return binding && binding->provenance && binding->value.known() && !binding->value.object();
      };
      const bool is_running = home->is_running && routine == home->history.rbegin();
      if (kind == query ? past.defines.empty() || is_running : is_running && !past.observes_target) continue;
      if (!past.observes_target && !past.defines.empty() && std::ranges::all_of(past.defines, is_settled)) continue;
      for (const Place& place : reach_of(**routine, *home, context)) past.reads.insert(place);
      for (const auto& mention : (*routine)->mentions()) {
        if (!home->find(mention.node->name)) past.reads.insert({home, mention.node->name});  // a loop of no passes
      }
      all.push_back(std::move(past));
    }
  }
  std::ranges::reverse(all);
  return all;
}

// The statements for which `applies` comes to hold, as each of them adds its names to `places`.
template <typename Applies>
std::vector<PastStatement> closure_of(std::vector<PastStatement> all, Places& places, Places PastStatement::*added,
                                      Applies applies) {
  for (std::size_t before = SIZE_MAX; std::exchange(before, places.size()) != places.size();) {
    const auto visit = [&](const PastStatement& past) {
      if (applies(past)) places.insert((past.*added).begin(), (past.*added).end());
    };
    added == &PastStatement::reads ? (void)std::for_each(all.rbegin(), all.rend(), visit)
                                   : (void)std::ranges::for_each(all, visit);
  }
  std::erase_if(all, std::not_fn(applies));
  return all;
}

Key key_of_first_row(const Value& given) {
  Key key = 0;
  for_each_leaf(given, [&](const Value& leaf) {
    const Expr numbers = leaf.is_array_like() ? leaf.array("").data : Expr();
    if (numbers && numbers.size() > 0) key = combine(key, std::bit_cast<Key>(numbers.value(0)));
  });
  return key;
}

class Predictor {
 public:
  Predictor(const DataMention& target, std::vector<Replacement> replacements, Key key, std::size_t rows_added,
            Frame& frame)
      : target_(target),
        replacements_(std::move(replacements)),
        frame_(frame),
        context_(frame.context),
        prediction_(context_, bindings_),
        inputs_key_(key) {
    prediction_.rows_added = rows_added;
    redraw_.name = fmt::format("{}({})", rows_added > 0 ? "next" : "predict", target.name);
    redraw_.takes_all = rows_added == 0;
    for (const Observation& observation : target.observations) {
      redraw_.targets.insert(observation.step);
      const ir::Node& root = ir::root_of(observation.step->parts[0]);
      if (root.code == ir::Node::Code::name) data_ = {target.home->owner(root.name), root.name};
    }
    choose_statements();
  }

  // Single values make one row, or else fill the fitted rows, where other data still have those.
  Value predict() {
    const Temporarily predicting(context_.prediction, &prediction_);
    const Temporarily redrawing(context_.redraw, &redraw_);
    const Temporarily outside_calls(context_.calls, {});
    survey();
    std::optional<Rows::Replaced> single;
    bool has_many = false;
    for (const Replacement& replacement : replacements_) {
      for (const Identity& axis : prediction_.rows.among(axes_of(surveyed_.at(replacement.place)))) {
        single = prediction_.rows.replaced_with(axis);
        has_many = has_many || single->given;
      }
    }
    if (!single || has_many) return run(1);
    try {
      Array one = run(1).array("a prediction");
      if (!one.shape.empty() && one.shape[0].length() == 1) one.shape.erase(one.shape.begin());
      return one;
    } catch (const Error&) {
      const Value rows = attempted(nullptr, [&] { return run(single->fitted).array("a prediction"); });
      if (rows.object()) throw;
      return rows_are_alike(rows.array("")) ? Array{element(rows.array("").data, 0), {}, rows.array("").element} : rows;
    }
  }

  std::vector<std::string> constants() const { return {prediction_.constants.begin(), prediction_.constants.end()}; }

 private:
  // The way back from the target ends at a replaced name.
  void choose_statements() {
    Places replaced;
    for (const Replacement& replacement : replacements_) replaced.insert(replacement.place);
    std::vector<PastStatement> all = statements_above(target_, context_);
    std::erase_if(all, [&](const PastStatement& past) {
      return !past.observes_target && (meets(past.defines, replaced) || (data_ && past.defines.contains(*data_)));
    });
    const ir::Routine path{.body = {{.parts = {target_.path}}}};
    for (const Place& place : reach_of(path, frame_.home, context_)) needed_.insert(place);
    if (data_) needed_.insert(*data_);
    std::vector<PastStatement> leading =
        closure_of(all, needed_, &PastStatement::reads,
                   [&](const PastStatement& past) { return past.observes_target || meets(past.defines, needed_); });
    for (const Place& place : replaced) {
      if (!needed_.contains(place))
        throw Error("`{}` does not depend on `{}`, so replacing it would change nothing", target_.name,
                    context_.names.text(place.name));
    }
    for (const Observation& observation :
         replacements_.empty() ? std::span<const Observation>() : context_.observations) {
      const ir::Node& root = ir::root_of(observation.step->parts[0]);
      if (observation.home == target_.home && root.code == ir::Node::Code::name)
        observed_.insert({target_.home->owner(root.name), root.name});
    }
    Places changed = replaced;
    const auto is_changed = [&](const PastStatement& past) {
      return past.observes_target || meets(past.reads, changed) || meets(past.defines, changed);
    };
    closure_of(leading, changed, &PastStatement::defines, is_changed);
    std::erase_if(observed_, [&](const Place& place) {
      const bool is_made_anew = changed.contains(place) && !replaced.contains(place);
      return place != data_ && (!needed_.contains(place) || is_made_anew || prediction_.rows_added > 0);
    });
    changed.insert(observed_.begin(), observed_.end());
    const auto makes_data = [&](const PastStatement& past) {
      return !past.observes_target && meets(past.defines, observed_);
    };
    std::erase_if(all, makes_data);
    std::erase_if(leading, makes_data);
    statements_ = closure_of(leading, changed, &PastStatement::defines, is_changed);
    if (replacements_.empty()) return;
    for (const Observation& observation : context_.observations) observing_.insert(observation.outermost.get());
    Places read;
    const auto is_observed = [&](const PastStatement& past) {
      return observing_.contains(past.routine) || meets(past.defines, read);
    };
    for (const PastStatement& past : closure_of(all, read, &PastStatement::reads, is_observed))
      observing_.insert(past.routine);
    std::erase_if(all, [&](const PastStatement& past) {
      return !observing_.contains(past.routine) && !meets(past.defines, needed_);
    });
    affected_ = closure_of(all, changed, &PastStatement::defines, is_changed);
  }

  void rebind(Place place, Value value) {
    Binding binding = *bindings_.before(place);
    binding.value = std::move(value);
    binding.with_gaps.reset();
    bindings_.set(place, binding);
  }

  // It runs all that the replaced values affect on the way to the target or to any observation.
  void survey() {
    for (const PastStatement& past : affected_) needed_.insert(past.reads.begin(), past.reads.end());
    for (const Place& place : replacements_.empty() ? Places() : needed_) {
      if (place.binding() && !ir::is_function(place.name)) rebind(place, with_identities(place.binding()->so_far()));
    }
    for (const Replacement& replacement : replacements_)
      surveyed_[replacement.place] = surveyed_replacement(replacement, prediction_);
    for (const Place& place : observed_) {
      const Value data = surveyed_.contains(place) ? surveyed_[place] : place.binding()->value;
      const Value drawn = prediction_.rows_added > 0 ? side_of(evaluate_data(data), Side::fitted) : Value();
      surveyed_[place] = with_leaves(data, [&](const Value& leaf) {
        const bool follows = leaf.is_same(drawn) || (prediction_.rows_added == 0 && leaf.boxed_array()) ||
                             (leaf.boxed_array() && axes_of(leaf) == axes_of(drawn));
        return follows ? Sides().with_all(leaf) : leaf;
      });
    }
    for (const auto& [place, value] : surveyed_) rebind(place, value);
    run_again(affected_);
    const Value value =
        replacements_.empty() ? Value() : attempted(nullptr, [&] { return evaluate(target_.path, frame_); });
    for (const Identity& axis : axes_of(value)) prediction_.rows.note_observed(axis);
    prediction_.rows.conclude();
    prediction_.is_for_total = prediction_.rows.among(axes_of(value)).empty();
  }

  // The observed array within the data that hold it.
  Value evaluate_data(const Value& data) {
    Rebinding trial;
    trial.set(*data_, Binding{.name = data_->name, .value = data});
    return attempted(nullptr, [&] { return evaluate(target_.path, frame_); });
  }

  Value run(std::size_t rows_otherwise) {
    Conditioning& conditioning = prediction_.conditioning = {};
    try {
      return run_once(rows_otherwise);
    } catch (const Error&) {
      if (!conditioning.is_wanted) throw;
    }
    Model& model = context_.inference.model;
    const std::size_t first_new = model.unknowns().size();
    // What this fails to find is an error where it is needed.
    attempted(nullptr, [&] {
      const Temporarily joining(conditioning.is_joint_run, true);
      return run_once(rows_otherwise);
    });
    Value value = run_once(rows_otherwise);
    for (const Unknown& added : std::span(model.unknowns()).subspan(first_new))
      model.pieces_of_processes[added.node.key()] = {conditioning.process(), inputs_key_};
    return value;
  }

  Value run_once(std::size_t rows_otherwise) {
    const bool is_joint = prediction_.conditioning.is_joint_run;
    prediction_.key = combine(is_joint ? combine(inputs_key_, key_of("joint")) : inputs_key_, rows_otherwise);
    redraw_.key = combine(combine(prediction_.key, key_of(target_.name)), target_.observations.size());
    redraw_.drawn.reset();
    for (const auto& [place, value] : surveyed_) {
      const auto replacement = std::ranges::find(replacements_, place, &Replacement::place);
      const Value fresh = replacement != replacements_.end()
                              ? replaced(value, *replacement, target_, rows_otherwise, prediction_)
                              : following_data(value, rows_otherwise, prediction_);
      rebind(place, is_joint ? after_fitted_rows(fresh, prediction_.rows) : fresh);
    }
    run_again(statements_);
    const Value value = redraw_.drawn ? Value(*redraw_.drawn) : evaluate(target_.path, frame_);
    const Value taken = with_leaves(value, [&](const Value& leaf) {
      return side_of(leaf, prediction_.rows.among(axes_of(leaf)).empty() ? Side::now : Side::kept);
    });
    for_each_leaf(taken, [](const Value& leaf) {
      if (const auto* fault = leaf.object<Fault>()) throw Error(fault->diagnostic);
    });
    return without_identities(taken);
  }

  // Each array that is defined in pieces is built twice, once for each side, and a statement sees its own plainly.
  void run_again(std::span<const PastStatement> statements) {
    std::map<Place, std::array<std::optional<Binding>, 2>> built;
    std::map<Place, Sides> flags;
    for (const PastStatement& past : statements) {
      for (const Place& place : past.defines) bindings_.set(place, std::nullopt);
    }
    for (const PastStatement& past : statements) {
      const ir::Step& step = past.step();
      const bool is_whole =
          step.kind != Statement::Kind::loop && step.kind != Statement::Kind::prior && step.subscripts.empty();
      const Place own_data{target_.home, data_ ? data_->name : 0};
      if (data_ && past.observes_target) bindings_.keep(own_data);
      const std::optional<Binding> data_before =
          data_ && own_data.binding() ? std::optional(*own_data.binding()) : std::nullopt;
      prediction_.settled_so_far = {};
      const Temporarily in_the_fit(prediction_.is_observed, observing_.contains(past.routine));
      for (const std::size_t k : {0, 1}) {
        if (k == 0 && (is_whole || past.defines.empty() || prediction_.rows.is_surveying)) continue;
        prediction_.taking = k == 0 ? Side::kept : Side::now;
        if (data_ && past.observes_target) bindings_.set(own_data, data_before);
        for (const Place& place : past.defines) bindings_.set(place, built[place][k]);
        const Value fault = attempted(nullptr, [&] {
          Frame frame(context_, *past.home, past.routine->slots);
          const Temporarily in_its_model(context_.inference.scope, past.home->key);
          return execute(step, frame), Value();
        });
        if (fault.object() && past.observes_target && k == 1 && !prediction_.rows.is_surveying)
          throw Error(fault.object<Fault>()->diagnostic);
        for (const Place& place : past.defines) {
          built[place][k] = place.binding() ? std::optional(*place.binding()) : std::nullopt;
          if (fault.object()) built[place][k] = Binding{.name = place.name, .value = fault};
        }
      }
      for (const Place& place : past.defines) {
        flags[place].absorb(prediction_.settled_so_far);
        flags[place].passes.clear();
        bind_sides(place, built[place], flags[place], is_whole);
      }
    }
  }

  void bind_sides(Place place, const std::array<std::optional<Binding>, 2>& built, const Sides& flags, bool is_whole) {
    const Binding* fitted = bindings_.before(place);
    if (!built[1] || !fitted) return bindings_.set(place, built[1]);
    const Value &now = built[1]->value, &kept = built[0] ? built[0]->value : now;
    const auto* sides = now.object<Sides>();
    if (prediction_.rows.is_surveying && now.object<Fault>()) return rebind(place, fitted->value);
    if (!is_whole || now.object<Fault>())
      return rebind(place, flags.with(prediction_.rows.is_surveying ? now : fitted->value, kept, now));
    // What was sampled would come out otherwise a second time.
    const Array *again = sides ? (*sides)[Side::fitted].boxed_array() : nullptr, *before = fitted->value.boxed_array();
    const bool is_alike =
        again && before && same_lengths(again->shape, before->shape) && !prediction_.rows.is_surveying;
    rebind(place, is_alike ? sides->with(Array{before->data, again->shape, before->element, before->why_text},
                                         (*sides)[Side::kept], (*sides)[Side::now])
                           : now);
  }

  bool rows_are_alike(const Array& rows) const {
    const Model& model = context_.inference.model;
    const Expr& whole = rows.data->kind == Kind::gather ? rows.data.arg(0) : rows.data;
    const auto drawn = model.position_of(whole);
    if (rows.shape.size() != 1) return false;
    if (!drawn)
      return narrow(rows.data, Index(rows.data.size())).key() == narrow(rows.data, consecutive(rows.data.size())).key();
    const Dist& prior = model.unknowns()[*drawn].prior;
    return prior.take(Index(prior.count)).key() == prior.take(consecutive(prior.count)).key();
  }

  const DataMention& target_;
  std::vector<Replacement> replacements_;
  Frame& frame_;
  Context& context_;
  Rebinding bindings_;
  Prediction prediction_;
  Redraw redraw_;
  Key inputs_key_;
  std::optional<Place> data_;  // the name under which the target was observed
  Places needed_;
  Places observed_;  // data, which follow the rows that they pair with
  std::vector<PastStatement> statements_, affected_;
  std::set<const ir::Routine*> observing_;  // or leading to an observation
  std::map<Place, Value> surveyed_;
};

// In `predict(y / n, n=100)` the data would stay as they were observed, beside the new values.
void refuse_observed_operands(const ir::Node& target, Frame& frame) {
  if (target.code != ir::Node::Code::chain && target.code != ir::Node::Code::comparison) return;
  for (const ir::Node& operand : target.operands) {
    refuse_observed_operands(operand, frame);
    const bool is_path = operand.code == ir::Node::Code::name || operand.code == ir::Node::Code::field;
    if (!is_path || find_data(operand, frame).observations.empty()) continue;
    throw Error("`{}` is drawn again only where it stands alone in `predict`", operand.span().text())
        .hint("write predict({}, ...), and compute with that", operand.span().text())
        .at(operand.span());
  }
}

}  // namespace

Value predicted(const ir::Node& path, std::span<const ir::Node> arguments, Span call, Frame& frame,
                std::size_t rows_added) {
  Context& context = frame.context;
  const AsFitted as_fitted(context);
  const DataMention target = find_data(path, frame);
  const Value fitted = evaluate(path, frame);
  if (fitted.known() && target.observations.empty() && arguments.empty()) {
    throw Error("`{}` has not been observed, so it cannot be drawn again", target.name)
        .hint("`predict` takes the data of an `observe {} ~ ...` above", target.name);
  }
  std::vector<Replacement> replacements;
  Key key = combine(target.home->key, rows_added), first_step = combine(target.home->key, key_of(target.name));
  for (const ir::Node& argument : arguments) {
    const Replacement added = located(argument.span(), [&] { return replacement_of(argument, target, frame); });
    if (std::ranges::count(replacements, added.place, &Replacement::place) > 0)
      throw Error("`predict` is given `{}` twice", argument.label()).at(argument.span());
    key += combine(key_of(argument.label()), key_of_value(replacements.emplace_back(added).given));
    first_step += combine(key_of(argument.label()), key_of_first_row(added.given));
  }
  if (rows_added > 0 && arguments.empty()) replacements.push_back(longer_data(target));
  const Key whole = combine(combine(key, key_of(target.name)),
                            target.observations.empty() ? key_of_contents(fitted) : target.observations.size());
  try {
    if (!context.predictions.contains(whole)) {
      if (context.predictions_running == limits::nesting / 8)
        throw Error("this `predict` is in a statement that it would have to run again");
      const Temporarily deeper(context.predictions_running, context.predictions_running + 1);
      Predictor predictor(target, std::move(replacements), key, rows_added, frame);
      Model& model = context.inference.model;
      const std::size_t first_new = model.unknowns().size();
      const Value value = predictor.predict();
      for (const Unknown& added : std::span(model.unknowns()).subspan(first_new)) {
        if (rows_added > 0 && !arguments.empty()) model.pieces_of_processes[added.node.key()] = {first_step, key};
      }
      context.predictions[whole] = {value, predictor.constants()};
    }
  } catch (Error& error) {
    const Span inner = std::exchange(error.diagnostic.span, call);
    if (inner && inner.line() != call.line())
      error.diagnostic.message += fmt::format(" (on line {}, with the new values)", inner.line());
    throw;
  }
  const auto& [value, constants] = context.predictions.at(whole);
  for (const std::string& constant : constants)
    context.inference.planner->remark(fmt::format("In the prediction, `{}` keeps its fitted value.", constant));
  return value;
}

Value prediction(const ir::Node& call, Frame& frame) {
  const std::span<const ir::Node> arguments = call.arguments();
  if (arguments.empty() || !arguments[0].label().empty())
    throw Error("`predict` first takes the data to draw again").hint("write predict(y, x=[1, 2])");
  refuse_observed_operands(arguments[0], frame);
  return predicted(arguments[0], arguments.subspan(1), call.span(), frame);
}

}  // namespace bmod
