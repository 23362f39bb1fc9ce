// The table of methods. Their names, their words in `explain`, their order and their fallbacks are all read from it.
#pragma once

#include "runtime/infer/quadrature/quadrature.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

struct Fit;

// How far inference goes. `bmod check` needs only shapes: closed forms are found, and the rest is left unsolved.
enum class Depth : std::uint8_t { answers, shapes };

struct MethodRow {
  // A reduction takes out what it can, and passes on the rest. The other two claim all that is left, or say why not.
  using Reduce = Reduction (*)(const SamplerRequest&);
  using Integrate = Claim<std::shared_ptr<Quadrature>> (*)(const SamplerRequest&);
  using Sample = SamplerClaim (*)(const SamplerRequest&);

  // Another method for the same core, if `is_needed`. Its result is kept only if it raises no doubt.
  struct Retry {
    std::string_view method;
    bool (*is_needed)(const Fit&) = nullptr;
    std::string_view words;
  };

  std::string_view name;
  std::string_view words;  // for `explain`. A row without any is a further way to run the method of its name.
  std::variant<std::monostate, Reduce, Integrate, Sample> run;
  // About how many evaluations of the density a core of this size takes. If it is null, one for each draw.
  double (*cost)(std::size_t dimensions) = nullptr;
  Retry after_doubt;      // the run has failed its diagnostics
  Retry after_unsettled;  // the run is sound, but one answer from it is not

  bool serves_others = false;  // a reduction that runs even where another method is forced
  bool from_priors = false;    // it draws from the priors as they were declared, and so gives up the reductions
  bool needs_density = true;   // it cannot take a simulator
  bool is_general = false;     // if no method takes a part, this one's reason is given
  bool is_audited = false;     // it makes no search for the modes, so one follows it
  bool only_when_forced = false;
  bool is_approximate = false;  // more draws would not bring it to the posterior
  bool goes_first = false;      // it is offered the part before the reductions, which would cost more than it does

  Method method() const;
  bool is_reduction() const { return std::holds_alternative<Reduce>(run); }
  double cost_of(const Part& part) const { return cost ? cost(part.size()) : default_draws; }
};

std::span<const MethodRow> method_table();  // in the order in which they are tried
const MethodRow& row_of(Method method);     // the one with words
inline std::string_view name_of(Method method) { return row_of(method).name; }

// Those that `set method` takes.
std::vector<std::string> method_names();
std::optional<Method> find_method(std::string_view name);

}  // namespace bmod
