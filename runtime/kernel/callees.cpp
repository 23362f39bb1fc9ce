// The steps that have no vector routine: rare operations, special functions and custom operations.
#include <algorithm>

#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/ode/integrator.hpp"
#include "runtime/kernel/instruction.hpp"

namespace bmod::kernel {
namespace {

class ScalarCall final : public Callee {
 public:
  ScalarCall(const Node& node, Operand out, std::vector<Operand> args, std::size_t width)
      : node_(node), out_(out), args_(std::move(args)), width_(width), point_(std::max<std::size_t>(args_.size(), 3)) {}

  void run(Tile tile) override {
    double* out = out_.at(tile);
    for (std::size_t i = 0; i < tile.rows * width_; ++i) {
      for (std::size_t lane = 0; lane < lanes; ++lane, ++out) {
        // Lanes often agree, as when few of them are in use, and these functions are dear.
        const bool changed = load(tile, i, lane);
        *out = changed || lane == 0 ? scalar_value(node_, point_) : out[-1];
      }
    }
  }

 private:
  bool load(Tile tile, std::size_t i, std::size_t lane) {
    bool changed = false;
    for (std::size_t k = 0; k < args_.size(); ++k) {
      const double x = args_[k].number(tile, i, lane);
      changed |= std::bit_cast<std::uint64_t>(x) != std::bit_cast<std::uint64_t>(point_[k]);
      point_[k] = x;
    }
    return changed;
  }

  const Node& node_;
  Operand out_;
  std::vector<Operand> args_;
  std::size_t width_;
  std::vector<double> point_;
};

class CustomCall final : public Callee {
 public:
  CustomCall(const Node& node, Operand out, std::vector<Operand> args)
      : custom_(*node.custom), out_(out), args_(std::move(args)), copies_(args_.size()), result_(node.size) {
    for (std::size_t k = 0; k < args_.size(); ++k) {
      const Expr& arg = node.args[k];
      if (!arg.known()) copies_[k].resize(arg.size());
      views_.push_back(arg.known() ? arg.values() : copies_[k]);
    }
  }

  void run(Tile tile) override {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      for (std::size_t k = 0; k < args_.size(); ++k) {
        for (std::size_t i = 0; i < copies_[k].size(); ++i) copies_[k][i] = args_[k].number(tile, i, lane);
      }
      std::fill(result_.begin(), result_.end(), 0.0);
      custom_.evaluate(views_, result_);
      for (std::size_t i = 0; i < result_.size(); ++i) out_.data[i * lanes + lane] = result_[i];
    }
  }

 private:
  const Custom& custom_;
  Operand out_;
  std::vector<Operand> args_;
  std::vector<std::vector<double>> copies_;
  std::vector<std::span<const double>> views_;
  std::vector<double> result_;
};

// Each lane takes steps of its own length, but one program takes a step in all of them.
class OdeCall final : public Callee {
 public:
  OdeCall(const OdeSolver& solver, Operand out, std::vector<Operand> args)
      : out_(out), args_(std::move(args)), integrator_(solver, lanes, compiled) {}

  void run(Tile tile) override {
    const auto argument = [&](std::size_t k, std::size_t i, std::size_t lane) {
      return args_[k].number(tile, i, lane);
    };
    integrator_.run(std::ref(argument), out_.data, /*reviews_pace=*/true);
  }

 private:
  static OdeIntegrator::Stepper compiled(const OdeStep& step) {
    const auto program = std::make_shared<Program>(step.inputs, step.outputs);
    return {program->input(), program->output(), [program] { program->run(); }};
  }

  Operand out_;
  std::vector<Operand> args_;
  OdeIntegrator integrator_;
};

}  // namespace

double scalar_value(const Node& node, std::span<const double> point) {
  if (node.kind == Kind::map) return apply(node.op, point[0], point[1], point[2]);
  return std::ranges::any_of(point, [](double x) { return is_missing(x); }) ? missing
                                                                            : node.special->value(point.data());
}

std::unique_ptr<Callee> callee_for(const Step& step, Operand out, std::vector<Operand> args, std::size_t width) {
  const Node& node = *step.node;
  if (as_scan(node) != nullptr) return callee_for_scan(step, out, args);
  if (node.kind != Kind::custom) return std::make_unique<ScalarCall>(node, out, std::move(args), width);
  if (const auto* solver = dynamic_cast<const OdeSolver*>(node.custom.get())) {
    return std::make_unique<OdeCall>(*solver, out, std::move(args));
  }
  return std::make_unique<CustomCall>(node, out, std::move(args));
}

}  // namespace bmod::kernel
