// What was probably meant by a name that means nothing.
#include <algorithm>
#include <array>
#include <cctype>

#include "runtime/script/context.hpp"

namespace bmod {
namespace {

struct Borrowed {
  std::string_view names;  // between blanks
  std::string_view ours;
};

// From R, Python, Stan and BUGS.
constexpr std::array borrowed_names{
    Borrowed{" dnorm rnorm norm N gaussian Gaussian std_normal ",
             "Normal(mean, sd), or Normal(mean, precision=tau) for the second parameter of BUGS"},
    Borrowed{" pnorm Phi ", "Normal(mean, sd).cdf(x)"},
    Borrowed{" qnorm ", "Normal(mean, sd).quantile(q)"},
    Borrowed{" dbinom rbinom dbin binom Bin ", "Binomial(n, p)"},
    Borrowed{" dbern Bern ", "Bernoulli(p)"},
    Borrowed{" bernoulli_logit ", "Bernoulli(logit=x)"},
    Borrowed{" binomial_logit ", "Binomial(n, logit=x)"},
    Borrowed{" dpois rpois Pois ", "Poisson(rate)"},
    Borrowed{" poisson_log ", "Poisson(log_rate=x)"},
    Borrowed{" dgamma rgamma ", "Gamma(shape, rate=r)"},
    Borrowed{" dbeta rbeta ", "Beta(alpha, beta)"},
    Borrowed{" dunif runif Unif U ", "Uniform(lower, upper)"},
    Borrowed{" dexp rexp expon Exp ", "Exponential(rate)"},
    Borrowed{" dlnorm rlnorm ", "LogNormal(meanlog, sdlog)"},
    Borrowed{" dt rt t T ", "StudentT(df, loc, scale)"},
    Borrowed{" dcat ", "Categorical(p)"},
    Borrowed{" ddirch ddirich ", "Dirichlet(alpha)"},
    Borrowed{" dmulti ", "Multinomial(n, p)"},
    Borrowed{" dmnorm multi_normal MultivariateNormal ", "MvNormal(mean, cov)"},
    Borrowed{" dnegbin dnbinom neg_binomial neg_binomial_2 ",
             "NegativeBinomial(r, p), or NegativeBinomial(mean=m, dispersion=k)"},
    Borrowed{" inv_gamma InvGamma ", "InverseGamma(shape, scale)"},
    Borrowed{" double_exponential ddexp ", "Laplace(loc, scale)"},
    Borrowed{" c array vector list ", "an array in square brackets: [1, 2, 3]"},
    Borrowed{" seq range arange ", "a..b, or linspace(a, b, n)"},
    Borrowed{" rep rep_vector zeros ones ", "fill(value, n)"},
    Borrowed{" length size num_elements ", "len(x)"},
    Borrowed{" nrow ", "rows(x)"},
    Borrowed{" ncol ", "cols(x)"},
    Borrowed{" unique factor ", "levels(x)"},
    Borrowed{" table ", "counts(x)"},
    Borrowed{" std stdev ", "sd(x)"},
    Borrowed{" scale ", "standardize(x)"},
    Borrowed{" cbind ", "columns(a, b)"},
    Borrowed{" inprod dot_product ", "dot(a, b)"},
    Borrowed{" ln ", "log(x)"},
    Borrowed{" pow square ", "x^p"},
    Borrowed{" plogis ilogit expit sigmoid logistic ", "inv_logit(x)"},
    Borrowed{" qlogis ", "logit(p)"},
    Borrowed{" ifelse where step ", "if condition then a else b"},
    Borrowed{" print cat ", "query x"},
    Borrowed{" read_csv ", "read(\"file.csv\")"},
    Borrowed{" Pr Prob prob ", "P(event)"},
};

constexpr std::array borrowed_values{Borrowed{" TRUE True ", "true"}, Borrowed{" FALSE False ", "false"},
                                     Borrowed{" NA None NULL null NaN nan ", "missing"},
                                     Borrowed{" Inf Infinity ", "inf"},
                                     Borrowed{" target ", "factor e, which adds e to the log density"}};

std::optional<std::string_view> our_spelling(std::span<const Borrowed> table, const std::string& name) {
  const auto found = std::ranges::find_if(
      table, [&](const Borrowed& row) { return row.names.find(" " + name + " ") != std::string_view::npos; });
  return found == table.end() ? std::nullopt : std::optional(found->ours);
}

// `student_t` and `StudentT` come to the same.
std::string folded(std::string name) {
  std::erase(name, '_');
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

std::optional<std::string> where_it_lives(const std::string& text, const Home& home) {
  for (const auto& routine : home.history) {
    const Statement& statement = *routine->body[0].source;
    const auto defines_it = [&](const Statement& inner) { return defined_names(inner).contains(text); };
    if (std::ranges::none_of(statement.body, defines_it) || routine == home.history.back()) continue;
    if (statement.kind == Statement::Kind::model)
      return fmt::format("it belongs to a model: write {}{}.{}", statement.name,
                         statement.has_parameter_list ? "(...)" : "", text);
    if (statement.kind == Statement::Kind::loop) {
      return fmt::format("the `{0}` in the loop on line {1} is local to one pass; write {0}[{2}] to keep each", text,
                         statement.span.line(), statement.name);
    }
  }
  return std::nullopt;
}

}  // namespace

Error undefined_name(const ir::Node& name, Home& home, Context& context, bool is_called, const Value* local) {
  const std::string& text = name.source->name;
  Error error =
      (is_called ? Error("there is no function or distribution `{}`", text) : Error("`{}` is not defined", text))
          .at(name.span());
  if (const auto place = where_it_lives(text, home)) return std::move(error).hint("{}", *place);
  if (const auto ours = is_called ? our_spelling(borrowed_names, text) : our_spelling(borrowed_values, text)) {
    return std::move(error).hint("write {}", *ours);
  }
  if (const Value* value = local ? local : is_called && home.find(name.name) ? &home.find(name.name)->value : nullptr) {
    error = Error("`{}` is {}, so it cannot be called", text, whole_of(*value).describe())
                .hint("write {0}[i] for an element, or {0} * (...) to multiply", text)
                .at(name.span());
  }
  std::vector<std::string> candidates = is_called ? native_names() : std::vector<std::string>();
  for (const ir::Name near : name.locals_in_scope) candidates.push_back(context.names.text(near));
  for (const Home* outer = &home; outer != nullptr; outer = outer->parent) {
    for (const Binding* binding : outer->bindings()) {
      if (ir::is_function(binding->name) == is_called) candidates.push_back(context.names.text(binding->name));
      const Record* table = is_called ? nullptr : binding->value.record();
      if (table && std::ranges::count(table->names, text) > 0)
        return std::move(error).hint("did you mean `{}.{}`?", context.names.text(binding->name), text);
    }
  }
  const auto alike = std::ranges::find(candidates, folded(text), folded);
  if (alike != candidates.end()) return std::move(error).hint("did you mean `{}`?", *alike);
  if (!error.diagnostic.hint.empty()) return error;
  if (const auto near = nearest_name(text, candidates)) return std::move(error).hint("did you mean `{}`?", *near);
  return is_called ? error
                   : std::move(error).hint(
                         "a script runs from the top, so define it above: `data {0} = ...`, `{0} = ...` or `{0} ~ ...`",
                         text);
}

}  // namespace bmod
