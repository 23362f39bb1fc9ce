#include "runtime/session/export.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "lang/graph/math.hpp"
#include "lang/syntax/parser.hpp"
#include "runtime/query/belief/belief.hpp"
#include "runtime/query/by_chain.hpp"
#include "runtime/query/scores/influence.hpp"
#include "runtime/query/scores/scores.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/models.hpp"
#include "runtime/script/statements.hpp"
#include "stdlib/distributions/built/entries.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {
namespace {

constexpr double most_exported_numbers = 3e8;  // they are held three times on their way out

struct DrawnTogether {
  Value arrays;
  Record statistics;
};

// Each array within `wanted` is replaced by its draws. They are taken at once, so that they go together.
DrawnTogether drawn_together(const Value& wanted, std::optional<std::size_t> count, const Posterior* given,
                             Inference& inference) {
  std::vector<Expr> pieces;
  for_each_leaf(wanted, [&](const Value& leaf) { pieces.push_back(leaf.array("what is drawn").data); });
  const Expr all = concat(std::move(pieces));
  const std::size_t rows = count.value_or(inference.settings.draws.value_or(default_draws));
  if (static_cast<double>(rows) * static_cast<double>(all.size()) > most_exported_numbers) {
    throw Error("{} draws of {} numbers are too many to hand over: the limit is 3 * 10^8 in all", rows, all.size())
        .hint("set fewer draws, or leave out the definitions, the log likelihood or the replicates");
  }
  const Draws draws = in_time(inference, [&] {
    return (given != nullptr ? *given : Posterior(inference, all)).draws(all, count, Resampling::whole_run);
  });
  const ChainLayout layout(draws, count ? Settings{.chains = 1} : inference.settings);
  const Shape front{layout.chains, layout.length};
  DrawnTogether found;
  std::size_t first = 0;
  found.arrays = with_leaves(wanted, [&](const Value& leaf) {
    Array array = leaf.array("");
    const std::size_t size = array.data.size();
    array.data = Expr(layout.columns(draws.values, all.size(), std::exchange(first, first + size), size));
    array.shape.insert(array.shape.begin(), front.begin(), front.end());
    return array;
  });
  const auto& [names, values] = draws.statistics;
  for (std::size_t k = 0; k < names.size(); ++k)
    found.statistics.add(names[k], Array{Expr(layout.columns(values, names.size(), k, 1)), front});
  return found;
}

// The observations that go by one name, as `loo` takes them.
struct NamedData {
  std::string name;
  std::vector<Term> terms;
  Expr values;
  Shape shape, event;  // of the values, and of one observation among them
  Element element = Element::number;
  std::optional<Index> places;  // of the values in the data as given, where they are not all of those
};

class Exporter {
 public:
  Exporter(ExportGroups groups, Context& context) : groups_(groups), context_(context), inference_(context.inference) {}

  // The models that have a name in it come with it.
  void add(Home& home, const std::string& prefix) {
    if (!homes_.insert(&home).second) return;
    const auto fit = context_.fits.find(home.key);
    if (fit != context_.fits.end() && script_of_model(fit->second)) {
      for (const Variable& shown : declared_variables(home, context_))
        add_to_posterior(prefix + shown.name, shown.value, groups_.unknowns);
    } else {
      for (const Binding* binding : home.bindings()) add(*binding, prefix);
    }
    if (groups_.log_likelihood || groups_.replicates || groups_.observed) add_observations(home, prefix);
  }

  bool is_empty() const { return posterior_.names.empty() && !has_left_out_; }

  Value draws() {
    Record wanted;
    if (groups_.unknowns || groups_.definitions) wanted.add("posterior", posterior_);
    if (groups_.log_likelihood) wanted.add("log_likelihood", log_likelihood_);
    if (groups_.replicates) wanted.add("posterior_predictive", replicates_);
    DrawnTogether drawn = drawn_together(wanted, {}, nullptr, inference_);
    Record all = *drawn.arrays.record();
    if (groups_.statistics) all.add("sample_stats", std::move(drawn.statistics));
    if (groups_.observed) all.add("observed_data", observed_);
    return all;
  }

 private:
  void add(const Binding& binding, const std::string& prefix) {
    const std::string name = prefix + context_.names.text(binding.name);
    if (const auto* model = binding.value.object<ModelFit>()) return add(*context_.homes.at(model->scope), name + ".");
    if (binding.role == Binding::Role::data || binding.with_gaps) return;
    const bool is_unknown = binding.role == Binding::Role::unknown;
    add_to_posterior(name, binding.so_far(), is_unknown ? groups_.unknowns : groups_.definitions);
  }

  void add_to_posterior(const std::string& name, const Value& value, bool is_wanted) {
    if (const Record* fields = value.record()) {
      for (std::size_t k = 0; k < fields->names.size(); ++k)
        add_to_posterior(name + "_" + fields->names[k], fields->values[k], is_wanted);
    } else if (!value.object() && !value.known()) {
      is_wanted ? posterior_.add(unused_name(name, posterior_), value) : (void)(has_left_out_ = true);
    }
  }

  static std::string unused_name(const std::string& name, const Record& record) {
    std::string unused = name;
    for (int k = 2; std::ranges::count(record.names, unused) > 0; ++k) unused = fmt::format("{}_{}", name, k);
    return unused;
  }

  void add_observations(Home& home, const std::string& prefix) {
    std::vector<NamedData> all;
    std::map<std::string, std::string_view> unscored;
    for (const Term& term : inference_.model.terms()) {
      if (term.scope != home.key || (!term.dist.family && !term.is_in_part)) continue;
      if (term.kind == Term::Kind::factor)
        unscored[term.name] =
            term.is_in_part ? "a vector that is missing in part" : "weights that are not whole numbers";
      if (term.kind != Term::Kind::observation) continue;
      const auto same = std::ranges::find(all, term.name, &NamedData::name);
      (same != all.end() ? *same : all.emplace_back(NamedData{term.name})).terms.push_back(term);
    }
    for (const auto& [name, cause] : unscored) {
      warn(inference_, {fmt::format("`{}` has {}, so it has no log likelihood for each observation, and is left out",
                                    name, cause)});
    }
    for (NamedData& data : all) {
      if (unscored.contains(data.name)) continue;
      lay_out(data, home);
      const char start = data.name[0];
      const bool is_literal = std::isalpha(static_cast<unsigned char>(start)) == 0 && start != '_' && start > 0;
      const std::string name = unused_name(prefix + (is_literal ? "observed" : data.name), observed_);
      observed_.add(name, Array{data.values, data.shape, data.element});
      if (const auto logs = groups_.log_likelihood ? log_densities(data, home) : std::nullopt)
        log_likelihood_.add(name, *logs);
      if (const auto again = groups_.replicates ? replicate(data, home) : std::nullopt) replicates_.add(name, *again);
    }
  }

  // Nothing if the text has no meaning there, as the name of data that were local to a loop has none.
  std::optional<Array> array_named(const std::string& text, Home& home) try {
    const Source& source = context_.sources.emplace_back(Source{"<export>", "query " + text});
    const Temporarily in_its_model(inference_.scope, home.key);
    return evaluate_alone(context_.statements.emplace_back(parse_whole(source))[0].parts[0], home, context_).array("");
  } catch (const Error&) {
    return std::nullopt;
  }

  // The values keep the axes of the data where they can. Gaps are left out, and so is the start of a series.
  void lay_out(NamedData& data, Home& home) {
    std::vector<Expr> pieces;
    for (const Term& term : data.terms) pieces.push_back(term.value);
    data.values = concat(std::move(pieces));
    const bool has_gaps =
        data.terms.size() == 1 && data.terms[0].dist.count == 1 && !missing_positions(data.values).empty();
    if (has_gaps) data.values = seen_values(data.terms[0].dist, data.values);
    const std::size_t size = data.values.size(), width = data.terms[0].dist.width;
    const bool are_alike = std::ranges::all_of(data.terms, [&](const Term& term) { return term.dist.width == width; });
    for (const Observation& observation : context_.observations) {
      if (observation.home != &home || observation.name != data.name) continue;
      data.element = observation.element;
      if (are_alike && !has_gaps && size_of(observation.event) == width) data.event = observation.event;
    }
    data.shape = data.event;
    data.shape.insert(data.shape.begin(), Axis(size / size_of(data.event)));

    const Temporarily as_given(context_.sees_gaps, true);
    const std::optional<Array> given = array_named(data.name, home);
    if (!given || !given->data.known()) return;
    Index places = consecutive(given->data.size());
    std::erase_if(places, [&](std::uint32_t place) { return is_missing(given->data.value(place)); });
    if (places.size() > size) places.erase(places.begin(), places.end() - static_cast<std::ptrdiff_t>(size));
    if (gather(given->data, places).key() != data.values.key()) return;
    if (places.size() == given->data.size()) {
      if (!given->shape.empty()) data.shape = given->shape;
    } else if (given->shape.size() == 1 && width == 1) {
      data.shape = {Axis(gather(Expr(given->shape[0].labels()), places)->values, given->shape[0].element())};
    }
    data.places = std::move(places);
  }

  // As `loo` scores them: with an observation's own label summed out, and one long vector an entry at a time.
  std::optional<Array> log_densities(const NamedData& data, const Home& home) {
    if (!std::ranges::all_of(data.terms, [](const Term& term) { return term.dist.has_density(); })) return std::nullopt;
    const std::vector<Part> parts = parts_with(inference_.model, {home.key, data.name});
    std::unordered_map<Key, const Part*> part_of;
    for (const Part& part : parts) {
      for (const Term& term : part.terms) part_of[term.key()] = &part;
    }
    std::vector<Expr> pieces;
    for (Term term : data.terms) {
      const Part& part = *part_of.at(term.key());
      const bool is_one_vector = data.terms.size() == 1 && term.dist.count == 1 && term.dist.width > 1;
      if (const auto entries = is_one_vector ? entries_given_others(term.dist, term.value) : std::nullopt) {
        std::tie(term.dist, term.value) =
            std::pair(entries->take(seen_entries(term.dist, term.value)), seen_values(term.dist, term.value));
      }
      pieces.push_back(broadcast(log_densities_without_labels(part, term), term.dist.count));
    }
    const Expr logs = concat(std::move(pieces));
    Shape shape = data.shape;
    while (shape.size() > 1 && size_of(shape) > logs.size()) shape.pop_back();
    return Array{logs, size_of(shape) == logs.size() ? shape : Shape{logs.size()}};
  }

  // By `predict` where it knows the data, and otherwise each observation from its own distribution.
  std::optional<Array> replicate(const NamedData& data, Home& home) {
    if (!std::ranges::all_of(data.terms, [](const Term& term) { return term.dist.is_normalised(); }))
      return std::nullopt;
    const auto predicted = data.places ? array_named(fmt::format("predict({})", data.name), home) : std::nullopt;
    if (predicted && predicted->data.size() > data.places->back())
      return Array{gather(predicted->data, *data.places), data.shape, data.element};
    std::vector<Expr> pieces;
    for (const Term& term : data.terms) {
      const Key key =
          combine(combine(combine(key_of("replicate of " + data.name), home.key), term.key()), pieces.size());
      pieces.push_back(Expr::unknown(key, term.dist.size(), term.dist.support().range()));
      if (inference_.model.position_of(pieces.back())) continue;
      inference_.model.add(Unknown{pieces.back(), term.dist, fmt::format("predict({})", data.name),
                                   Shape{term.dist.size()}, data.element, term.span, home.key, Unknown::Role::future});
    }
    Expr again = concat(std::move(pieces));
    if (again.size() > data.values.size())
      again =
          take_rows(again, seen_entries(data.terms[0].dist, data.terms[0].value), data.terms[0].dist.parts[0].width);
    return Array{again, data.shape, data.element};
  }

  ExportGroups groups_;
  Context& context_;
  Inference& inference_;
  std::set<const Home*> homes_;
  Record posterior_, log_likelihood_, replicates_, observed_;
  bool has_left_out_ = false;
};

}  // namespace

Value draws_by_chain(const Value& value, std::optional<std::size_t> count, Context& context) {
  Inference& inference = context.inference;
  if (!value.object()) return drawn_together(value, count, nullptr, inference).arrays;
  const std::optional<Belief> belief = in_time(inference, [&] { return belief_about(inference, value); });
  if (!belief) throw Error("only numbers, texts and distributions have draws, but this is {}", value.describe());
  return drawn_together(belief->quantity, count, &belief->posterior, inference).arrays;
}

Value exported_draws(const std::optional<Value>& model, ExportGroups groups, Context& context) {
  const auto* fit = model ? model->object<ModelFit>() : nullptr;
  if (model && fit == nullptr) {
    throw Error("a model is needed here, but this is {}", model->describe())
        .hint("name a `model` block, with its arguments if it takes any, as in coin(5)");
  }
  Exporter exporter(groups, context);
  exporter.add(fit != nullptr ? *context.homes.at(fit->scope) : *context.script, "");
  if (exporter.is_empty() && fit == nullptr && context.fits.size() == 1)
    exporter.add(*context.homes.at(context.fits.begin()->first), "");
  if (exporter.is_empty()) {
    throw Error("there are no draws: the {} declares no unknown", fit != nullptr ? "model" : "script")
        .hint("a model that takes arguments must be named with them, as in coin(5)");
  }
  return exporter.draws();
}

}  // namespace bmod
