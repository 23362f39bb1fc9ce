// Draws in CmdStan's format. Its readers insist on each of the comment lines written here, and cmdstanpy on a
// num_warmup above 0, although no warm-up draws are saved.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "lang/graph/math.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/write.hpp"
#include "runtime/query/posterior.hpp"

namespace bmod {
namespace {

struct Columns {
  std::vector<std::string> names;
  std::vector<Expr> values;
  std::vector<bool> is_text;
  std::string comments;
};

// The first index runs fastest, and a name holds no dot.
void add_variable(const Variable& variable, Columns& columns) {
  const Array array = variable.value.array("a variable");
  std::string name = variable.name;
  std::ranges::replace_if(
      name, [](char c) { return c == '.' || c == ',' || c == '"' || static_cast<unsigned char>(c) <= ' '; }, '_');
  Index order;
  for (std::size_t column = 0; column < array.data.size(); ++column) {
    std::string& full = columns.names.emplace_back(name);
    std::size_t position = 0, rest = column;
    for (const Axis& axis : array.shape) {
      full += fmt::format(".{}", rest % axis.length() + 1);
      position = position * axis.length() + rest % axis.length();
      rest /= axis.length();
    }
    order.push_back(position);
    columns.is_text.push_back(array.element == Element::text);
  }
  columns.values.push_back(gather(array.data, std::move(order)));
  if (array.element == Element::text) columns.comments += fmt::format("# elements of {}: texts\n", name);
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    const Axis& axis = array.shape[k];
    if (!axis.is_plain())
      columns.comments += fmt::format("# labels of axis {} of {}: {}\n", k + 1, name,
                                      json_of(Value::vector(axis.labels(), axis.element())));
  }
}

// A text is written as its position in a sorted list, which a comment gives.
void number_texts(Columns& columns, Draws& draws) {
  const std::size_t width = columns.names.size();
  std::map<std::string, double> positions;
  const auto for_each_text = [&](const auto& visit) {
    for (std::size_t column = 0; column < width; ++column) {
      for (std::size_t row = 0; row < draws.count && columns.is_text[column]; ++row) {
        double& code = draws.values[row * width + column];
        visit(code, positions[written(code, Element::text)]);
      }
    }
  };
  for_each_text([](double&, double&) {});
  std::vector<std::string> texts;
  for (auto& [text, position] : positions) {
    texts.push_back(json_quoted(text.substr(1, text.size() - 2)));
    position = static_cast<double>(texts.size());
  }
  for_each_text([](double& code, double& position) { code = position; });
  if (!texts.empty()) columns.comments += fmt::format("# texts by number: [{}]\n", fmt::join(texts, ", "));
}

std::string chain_text(const Columns& columns, const Draws& draws, std::size_t chain, std::size_t chains) {
  const std::size_t rows = draws.count / chains, width = columns.names.size();
  const bool has_statistics = !draws.statistics.names.empty();
  const std::vector<std::string> statistics =
      has_statistics ? draws.statistics.names
                     : std::vector<std::string>{"lp__", "accept_stat__", "treedepth__", "divergent__"};
  fmt::memory_buffer out;
  const auto to = std::back_inserter(out);
  fmt::format_to(to,
                 "# model = bmod\n# method = sample\n# num_samples = {}\n# num_warmup = 1\n# save_warmup = 0\n# thin = "
                 "1\n# id = {}\n"
                 "# algorithm = {}\n# max_depth = 10\n# metric = diag_e\n{}{},{}\n",
                 rows, chain + 1, statistics.size() >= 7 ? "hmc" : "gibbs", columns.comments,
                 fmt::join(statistics, ","), fmt::join(columns.names, ","));
  if (statistics.size() >= 7)
    fmt::format_to(to, "# Adaptation terminated\n# Step size = {}\n# Diagonal elements of inverse mass matrix:\n# 1\n",
                   draws.statistics.values[2]);
  const auto add_numbers = [&](std::span<const double> numbers) {
    for (const double number : numbers) {
      const std::size_t size = out.size();
      out.resize(size + 32);
      char* end =
          std::to_chars(out.data() + size, out.data() + size + 31, std::isnan(number) ? not_a_number : number).ptr;
      *end = ',';
      out.resize(end + 1 - out.data());
    }
  };
  for (std::size_t k = 0; k < rows; ++k) {
    const std::size_t row = draws.chains > 0 ? k * chains + chain : chain * rows + k;
    has_statistics ? add_numbers(std::span(draws.statistics.values).subspan(row * statistics.size(), statistics.size()))
                   : out.append(std::string_view("0,0,0,0,"));
    add_numbers(std::span(draws.values).subspan(row * width, width));
    out[out.size() - 1] = '\n';
  }
  out.append(
      std::string_view("#  Elapsed Time: 0 seconds (Warm-up)\n#                0 seconds (Sampling)\n#                "
                       "0 seconds (Total)\n"));
  return fmt::to_string(out);
}

bool is_chain_file(const std::string& name) {
  return name.starts_with("chain-") && name.ends_with(".csv") && name.size() > 10 &&
         name.find_first_not_of("0123456789", 6) == name.size() - 4;
}

// All the new chains are written before any old one goes, so the two are never mixed.
void replace_chains(const std::filesystem::path& directory, std::size_t chains,
                    const std::function<std::string(std::size_t)>& text_of_chain) {
  namespace fs = std::filesystem;
  const auto staged = [&](std::size_t chain) { return directory / fmt::format(".chain-{}.new", chain + 1); };
  const auto discard = [&] {
    std::error_code ignored;
    for (std::size_t chain = 0; chain < chains; ++chain) fs::remove(staged(chain), ignored);
  };
  try {
    fs::create_directories(directory);
    for (std::size_t chain = 0; chain < chains; ++chain) write_file(staged(chain), text_of_chain(chain));
    for (const fs::directory_entry& old : std::vector(fs::directory_iterator(directory), {})) {
      if (is_chain_file(old.path().filename().string())) fs::remove(old.path());
    }
    for (std::size_t chain = 0; chain < chains; ++chain)
      fs::rename(staged(chain), directory / fmt::format("chain-{}.csv", chain + 1));
  } catch (const fs::filesystem_error& failure) {
    discard();
    throw Error("the draws could not be written to {}: {}", directory.string(), failure.code().message());
  } catch (...) {
    discard();
    throw;
  }
}

}  // namespace

void write_draws(Inference& inference, const std::filesystem::path& directory) {
  Columns columns;
  for (const Variable& variable : inference.variables(script_scope)) add_variable(variable, columns);
  if (columns.names.empty()) throw Error("there are no draws to write: the script declares no unknown");
  const Expr all = concat(columns.values);
  Draws draws = Posterior(inference, all).draws(all);
  number_texts(columns, draws);
  const std::size_t chains = draws.chains > 0 ? draws.chains
                                              : std::clamp<std::size_t>(inference.settings.chains.value_or(4), 1,
                                                                        std::max<std::size_t>(draws.count, 1));
  replace_chains(directory, chains, [&](std::size_t chain) { return chain_text(columns, draws, chain, chains); });
}

}  // namespace bmod
