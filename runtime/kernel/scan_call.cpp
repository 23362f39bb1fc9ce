// A scan runs as a program for a stretch of its steps, again and again. The stretch is long enough that the cost of a
// call does not show, and short enough to stay in the first-level cache.
#include <algorithm>

#include "lang/graph/math.hpp"
#include "lang/graph/scan_node.hpp"
#include "runtime/kernel/instruction.hpp"

namespace bmod::kernel {
namespace {

constexpr std::size_t stretch_cells = 192;

// Stretches of one length cover the steps with little to spare.
std::size_t stretch_length(const Scan& scan) {
  const std::size_t steps = scan.body().steps,
                    longest = std::max<std::size_t>(stretch_cells / scan.numbers_in_step(), 1);
  const std::size_t count = (steps + longest - 1) / longest;
  return (steps + count - 1) / count;
}

Program stretch_program(const Step& step, const Scan& scan, std::size_t length) {
  // Reading an argument through a choice of `missing` that is never taken tells the compiler to keep to the reference
  // arithmetic there.
  const Expr never = Expr::unknown(key_of("never"), 1);
  std::vector<Expr> inputs, args, outputs;
  for (std::size_t k = 0; k < step.node->args.size(); ++k) {
    const Expr& arg = step.node->args[k];
    const std::size_t size = scan.width(k) * (scan.is_input(k) ? length : 1);
    inputs.push_back(Expr::unknown(combine(key_of("stretch"), k), size, scan.body().placeholders[k].range()));
    const bool is_plain = k >= scan.states() && arg.known() && std::ranges::none_of(arg.values(), is_missing);
    args.push_back(step.is_flexible || is_plain ? inputs[k] : select(never, missing, inputs[k]));
  }
  inputs.push_back(never);
  const Expr rows = scan.unrolled(args, length);
  for (std::size_t k = 0, start = 0; k < scan.states(); start += (length + 1) * scan.width(k++))
    outputs.push_back(slice(rows, start + (scan.body().backward ? 0 : scan.width(k)), length * scan.width(k)));
  return {inputs, outputs};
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
        program_(stretch_program(step, scan, length_)) {
    double *input = program_.input(), *output = const_cast<double*>(program_.output());
    for (std::size_t k = 0; k < args.size(); ++k) {
      const std::size_t width = scan.width(k), count = scan.is_input(k) ? length_ * width : width;
      if (k < scan.states()) {
        const auto row = [&](std::size_t t) {
          return Operand{out.data + (scan.start(k) + t * width) * lanes, lanes, width * lanes};
        };
        once_.push_back(copying(args[k], row(backward_ ? steps_ : 0), width));
        before_.push_back(copying(row(backward_ ? length_ : 0), {input, lanes}, width));
        after_.push_back(copying({output, lanes}, row(backward_ ? 0 : 1), length_ * width));
        output += length_ * width * lanes;
      } else {
        const Operand rows{args[k].data, args[k].stride, width * args[k].stride};
        (scan.is_input(k) ? before_ : once_).push_back(copying(rows, {input, lanes}, count));
      }
      input += count * lanes;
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
  Program program_;
  std::vector<Instruction> once_, before_, after_;
};

}  // namespace

std::unique_ptr<Callee> callee_for_scan(const Step& step, Operand out, std::span<const Operand> args) {
  return std::make_unique<ScanCall>(step, *as_scan(*step.node), out, args);
}

}  // namespace bmod::kernel
