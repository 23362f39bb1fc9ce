#include "runtime/plot/checks/statistics.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/plot/checks/replicates.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_statistics = 12;

std::vector<std::pair<std::string, Value>> functions_in(const Argument& stat, const std::string& data) {
  std::vector<std::pair<std::string, Value>> functions;
  if (const auto* list = stat.value.object<List>()) {
    const std::vector<std::string> names = item_names(stat, list->items.size());
    for (std::size_t k = 0; k < names.size(); ++k) functions.emplace_back(applied_name(names[k], data), list->items[k]);
  } else if (const Record* record = stat.value.record()) {
    for (std::size_t k = 0; k < record->names.size(); ++k) functions.emplace_back(record->names[k], record->values[k]);
  } else {
    functions.emplace_back(applied_name(stat.span.text(), data), stat.value);
  }
  const auto is_function = [](const auto& named) { return named.second.template object<Function>() != nullptr; };
  if (!functions.empty() && std::ranges::all_of(functions, is_function)) return functions;
  throw Error("`stat` takes a function of the data, or a list of them, but this is {}", stat.value.describe())
      .hint("write stat=max, stat=[mean, sd] or stat=y => mean(y == 0)")
      .at(stat.span);
}

}  // namespace

StatisticReader::StatisticReader(const PlotCall& call, Observed observed)
    : call_(call),
      observed_(std::move(observed)),
      functions_(functions_in(*call.options.find("stat"), observed_.name)) {
  at_data_ = results_at(observed_.set);  // which reads it, as empty
  std::size_t count = 0;
  for (std::size_t k = 0; k < functions_.size(); ++k) {
    const Array& result = at_data_[k * observed_.groups.size()];
    const Subject whole{functions_[k].first, {}, result};
    std::vector<std::string>& own = names_.emplace_back();
    for (std::size_t i = 0; i < whole.size() && ++count <= most_statistics; ++i) own.push_back(whole.short_label(i));
  }
  if (count == 0 || count > most_statistics)
    throw Error("`stat` must give 1 to {} numbers", most_statistics)
        .hint("reduce the data, as stat=max does")
        .at(call.options.find("stat")->span);
  const std::vector<std::string> labels = call.labels(count, "statistic");
  for (std::size_t k = 0, next = 0; k < names_.size() && !labels.empty(); ++k) {
    for (std::string& name : names_[k]) name = labels[next++];
  }
}

// Complete data keep their shape, so that a function may pair them with other columns.
Array StatisticReader::argument_for(const DataSet& set, const Group& group) const {
  const Array& data = observed_.data;
  if (call_.options.has("by") || !data.data.known() || observed_.has_repeats() ||
      std::ranges::any_of(data.data.values(), is_missing))
    return {Expr(picked(set.values, group.rows)), {Axis(group.rows.size())}, data.element};
  std::vector<double> values = data.data->values;
  for (std::size_t row = 0; row < set.values.size(); ++row) values[observed_.rows[row].element] = set.values[row];
  return {Expr(std::move(values)), data.shape, data.element};
}

std::vector<Array> StatisticReader::results_at(const DataSet& set) const try {
  std::vector<Value> arguments;
  for (const Group& group : observed_.groups) arguments.emplace_back(argument_for(set, group));
  std::vector<Array> results;
  for (const auto& [name, function] : functions_) {
    const std::size_t first = results.size();
    for (const Value& argument : arguments) {
      results.push_back(function.object<Function>()->call({argument}).numbers("the result of `stat`"));
      if (results.back().data.size() != (at_data_.empty() ? results : at_data_)[first].data.size())
        throw Error("`{}` must give as many numbers for every group and replicate", name);
    }
  }
  return results;
} catch (Error& error) {
  throw std::move(error).at(call_.options.find("stat")->span);
}

std::vector<CheckedStatistic> StatisticReader::replicated() const {
  constexpr std::size_t most_numbers = 20'000'000, most_calls = 100'000, least = 100, most = 4000;
  Replicates::Wish wish{
      std::clamp(std::min(most_numbers / observed_.rows.size(), most_calls / at_data_.size()), least, most)};
  for (const Array& result : at_data_) wish.also.push_back(result.data);
  const Replicates replicates(call_, observed_, wish);
  const Points& draws = replicates.draws();

  std::vector<CheckedStatistic> all;
  std::vector<std::pair<std::size_t, std::size_t>> sources;  // the result, and the element of it
  const std::size_t groups = observed_.groups.size();
  for (std::size_t k = 0; k < names_.size(); ++k) {
    for (std::size_t i = 0; i < names_[k].size() * groups; ++i) {
      const auto [result, element] = sources.emplace_back(k * groups + i % groups, i / groups);
      const Expr& own = at_data_[result].data;
      all.push_back(
          {names_[k][element], i % groups, own.known() ? own.value(element) : 0, !own.known(), {}, draws.chains});
    }
  }
  const bool has_unknowns = std::ranges::any_of(all, &CheckedStatistic::is_difference);
  const double* next = draws.values.data();
  replicates.for_each([&](const DataSet& set) {
    Substitution at_draw;
    for (std::size_t k = 0; has_unknowns && k < draws.nodes.size(); next += draws.nodes[k++].size())
      at_draw.set(draws.nodes[k], Expr(std::vector(next, next + draws.nodes[k].size())));
    const std::vector<Array> results = results_at(set);
    for (std::size_t k = 0; k < all.size(); ++k) {
      const auto [result, element] = sources[k];
      const Expr value =
          at_draw(all[k].is_difference ? results[result].data - at_data_[result].data : results[result].data);
      if (!value.known())
        throw Error("`{}` must use the same unknowns for the data and for their replicates", all[k].name);
      all[k].replicated.push_back(value.value(element));
    }
  });
  return all;
}

}  // namespace bmod
