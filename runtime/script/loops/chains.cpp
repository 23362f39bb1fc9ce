#include "runtime/script/loops/chains.hpp"

#include "runtime/model/chain.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/pieces.hpp"

namespace bmod {
namespace {

bool is_within(Range inner, Range outer) {
  return inner.low >= outer.low && inner.high <= outer.high && (inner.whole || !outer.whole);
}

}  // namespace

// The members take their places before their prior is known, since it reads them. That is tried twice: first to learn
// their range, which their node must have.
bool draw_as_chain(const ir::Step& step, const Passes& passes, std::span<const ir::Name> written, Frame& frame,
                   const std::function<void()>& define_rest) {
  const std::optional<Link> link =
      step.kind == Statement::Kind::prior ? declared_link(step, passes, frame) : observed_link(step, passes, frame);
  if (!link) return false;
  const auto chain_with = [&](const Expr& node) -> std::optional<Unknown> {
    Rebinding trial;
    for (const ir::Name name : written) {
      const Place place{&frame.home, name};
      trial.set(place, with_own_pieces(place.binding()));
    }
    try {
      link->put(node);
      define_rest();
      return link->unknown();
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  const std::optional<Unknown> first = chain_with(Expr::unknown(key_of("a chain"), link->size, link->range_before));
  std::optional<Unknown> chain = first ? chain_with(first->node) : std::nullopt;
  if (!chain || !is_within(chain->node.range(), first->node.range())) return false;
  chain->node = first->node;
  const std::optional<Expr> values = add_chain(frame.context.inference.model, *chain);
  if (!values) return false;
  link->put(*values);
  define_rest();
  if (link->finish) link->finish();
  return true;
}

}  // namespace bmod
