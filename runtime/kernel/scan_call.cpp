// A scan runs as a program for a stretch of its steps, again and again. The stretch is long enough that the cost of a
// call does not show, and short enough to stay in the first-level cache.
#include <algorithm>
#include <cmath>

#include "lang/base/run.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"
#include "runtime/kernel/instruction.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t stretch_cells = 384;

// Stretches of one length cover the steps with little to spare. A short scan takes longer to compile than to run.
std::size_t stretch_length(const Scan& scan) {
  const std::size_t steps = scan.body().steps, worth_compiling = 1 + static_cast<std::size_t>(std::sqrt(steps));
  const std::size_t longest = std::clamp<std::size_t>(stretch_cells / scan.numbers_in_step(), 1, worth_compiling);
  const std::size_t count = (steps + longest - 1) / longest;
  return (steps + count - 1) / count;
}

struct Stretch {
  std::vector<Expr> inputs, outputs;  // one for each argument, and the new rows of each track
};

bool is_plain(const Step& step, const Scan& scan, std::size_t k) {
  const Expr& arg = step.node->args[k];
  return step.is_flexible || (k >= scan.states() && arg.known() && std::ranges::none_of(arg.values(), is_missing));
}

Stretch unrolled(const Step& step, const Scan& scan, std::size_t length) {
  // Reading an argument through a choice of `missing` that is never taken tells the compiler to keep to the reference
  // arithmetic there.
  const Expr never = Expr::unknown(key_of("never"), 1);
  std::vector<Expr> inputs, args, outputs;
  for (std::size_t k = 0; k < step.node->args.size(); ++k) {
    const std::size_t size = scan.width(k) * (scan.is_input(k) ? length : 1);
    inputs.push_back(Expr::unknown(combine(key_of("stretch"), k), size, scan.body().placeholders[k].range()));
    args.push_back(is_plain(step, scan, k) ? inputs[k] : select(never, missing, inputs[k]));
  }
  inputs.push_back(never);
  const Expr rows = scan.unrolled(args, length);
  for (const Index& track : scan.body().tracks) {
    const std::size_t width = scan.width(track[0]), first = scan.with_fewer_steps(scan.start(track[0]), length);
    outputs.push_back(slice(rows, first + (scan.body().backward ? 0 : width), length * width));
  }
  return {inputs, outputs};
}

// The programs of one model hold the same scan.
std::shared_ptr<const Stretch> stretch_of(const Step& step, const Scan& scan, std::size_t length) {
  Key key = combine(key_of("stretch"), scan.key());
  for (std::size_t k = 0; k < step.node->args.size(); ++k)
    key = combine(combine(key, 2 * scan.width(k) + (is_plain(step, scan, k) ? 1 : 0)),
                  key_of_range(scan.body().placeholders[k]));
  return Run::current().living.shared(key, [&] { return unrolled(step, scan, length); });
}

Instruction copying(Operand from, Operand to, std::size_t count) {
  return {chosen_routines().find({Code::copy}, from.narrow() ? 1 : 0), count, to, {from}};
}

class ScanCall final : public Callee {
 public:
  ScanCall(const Step& step, const Scan& scan, Operand out, std::span<const Operand> args)
      : steps_(scan.body().steps),
        length_(stretch_length(scan)),
        backward_(scan.body().backward),
        stretch_(stretch_of(step, scan, length_)),
        program_(stretch_->inputs, stretch_->outputs) {
    const auto row = [&](std::size_t k, std::size_t t) {
      return Operand{out.data + (scan.start(k) + t * scan.width(k)) * lanes, lanes, scan.width(k) * lanes};
    };
    const UnknownSet read(unknowns_in(stretch_->outputs));
    double *input = program_.input(), *output = const_cast<double*>(program_.output());
    for (std::size_t k = 0; k < args.size(); input += stretch_->inputs[k++].size() * lanes) {
      const bool is_state = k < scan.states();
      if (is_state) once_.push_back(copying(args[k], row(k, backward_ ? steps_ : 0), scan.width(k)));
      if (!read.contains(stretch_->inputs[k])) continue;
      const Operand from = is_state ? row(k, backward_ ? length_ : 0)
                                    : Operand{args[k].data, args[k].stride, scan.width(k) * args[k].stride};
      (is_state || scan.is_input(k) ? before_ : once_)
          .push_back(copying(from, {input, lanes}, stretch_->inputs[k].size()));
    }
    for (const Index& track : scan.body().tracks) {
      after_.push_back(copying({output, lanes}, row(track[0], backward_ ? 0 : 1), length_ * scan.width(track[0])));
      output += after_.back().width * lanes;
    }
  }

  void run(Tile /*tile*/) override {
    for (const Instruction& copy : once_) copy.routine(copy, {});
    for (std::size_t done = 0; done < steps_; done += length_) {
      const std::size_t first = std::min(done, steps_ - length_);  // the last stretch may repeat a few steps
      const Tile stretch{backward_ ? steps_ - length_ - first : first};
      for (const Instruction& copy : before_) copy.routine(copy, stretch);
      program_.run();
      for (const Instruction& copy : after_) copy.routine(copy, stretch);
    }
  }

 private:
  std::size_t steps_, length_;
  bool backward_;
  std::shared_ptr<const Stretch> stretch_;
  Program program_;
  std::vector<Instruction> once_, before_, after_;
};

}  // namespace

std::unique_ptr<Callee> callee_for_scan(const Step& step, Operand out, std::span<const Operand> args) {
  return std::make_unique<ScanCall>(step, *as_scan(*step.node), out, args);
}

}  // namespace bmod::kernel
