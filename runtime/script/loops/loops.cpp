// `for` in a script. Each statement of a regular loop runs once for all passes, after those whose elements it reads.
// Those that read one another's past become a scan or a chain. Any other loop runs pass by pass.
#include <algorithm>

#include "lang/base/spelling.hpp"
#include "runtime/script/declare.hpp"
#include "runtime/script/gaps.hpp"
#include "runtime/script/loops/chains.hpp"
#include "runtime/script/loops/recurrence.hpp"
#include "runtime/script/machine/closure.hpp"
#include "runtime/script/machine/contents.hpp"
#include "runtime/script/machine/evaluate.hpp"
#include "runtime/script/predict/prediction.hpp"
#include "runtime/script/statements.hpp"

namespace bmod {
namespace {

using Code = ir::Node::Code;

void run_in_turn(const ir::Step& loop, std::span<const ir::Step* const> steps, const Passes& passes, Frame& frame) {
  Context& context = frame.context;
  count_passes(static_cast<double>(passes.count()), context);
  const Key place = context.loop_numbers.emplace(loop.source, context.loop_numbers.size()).first->second;
  const WithinRows within(context, identities_of(passes.shape()));
  for (std::size_t pass = 0; pass < passes.count(); ++pass) {
    const Temporarily inside(frame.key, combine(combine(frame.key, pass), place));
    passes.enter(pass, frame);
    for (const ir::Step* step : steps) execute(*step, frame);
  }
}

// An array, or one column of a table.
struct Subject {
  ir::Name name;
  std::string column;
  bool is_at_index = false;  // it is read at the pass's own element

  bool overlaps(const Subject& other) const {
    return name == other.name && (column.empty() || other.column.empty() || column == other.column);
  }
};

void add_subjects(const ir::Node& node, std::vector<Subject>& into, bool is_at_index = false) {
  const ir::Node* base = node.operands.empty() ? nullptr : node.operands.data();
  const bool takes_column =
      node.code == Code::field || (node.code == Code::index && node.operands[1].source->kind == Expression::Kind::text);
  if (takes_column && base->code == Code::name) {
    const Expression& column = node.code == Code::field ? *node.source : *node.operands[1].source;
    return into.push_back({base->name, letters_and_digits(column.name), is_at_index});
  }
  if (node.code == Code::name) into.push_back({node.name, "", is_at_index});
  for (const ir::Node& operand : node.operands)
    add_subjects(operand, into,
                 node.code == Code::index && &operand == base &&
                     std::ranges::all_of(node.arguments(), [](const ir::Node& at) { return at.code == Code::local; }));
  for (const auto& mention : node.routine ? node.routine->mentions() : std::vector<ir::Routine::Mention>())
    into.push_back({mention.node->name});
}

class Schedule {
 public:
  Schedule(const ir::Step& loop, const Passes& passes, Frame& frame) : loop_(loop), passes_(passes), frame_(frame) {
    for (const ir::Step* outer : std::exchange(passes_.locals, {})) locals_.push_back(task_of(*outer));
    for (const ir::Step& step : loop.body)
      (step.defines_local() && step.kind == Statement::Kind::definition ? locals_ : tasks_).push_back(task_of(step));
  }

  // False, with nothing defined or observed, if the loop must run pass by pass after all.
  bool run() {
    for (auto task = tasks_.begin(); task != tasks_.end(); ++task) {
      const auto is_too_early = [&](const Subject& read) {
        return read.is_at_index &&
               is_written(read, {task->step->kind == Statement::Kind::loop ? task + 1 : task, tasks_.end()});
      };
      if (std::ranges::any_of(task->reads, is_too_early) || (task->step->defines_local() && waits(*task, tasks_)))
        return false;
    }
    if (is_read_by_functions()) return false;
    for (const Task& task : tasks_) {
      if (task.step->defines_local() && !declare_for_passes(*task.step, with_locals(task), passes_.columns, frame_))
        return false;
    }
    std::erase_if(tasks_, [](const Task& task) { return task.step->defines_local(); });
    run_all(tasks_);
    return true;
  }

 private:
  struct Task {
    const ir::Step* step;
    std::vector<Subject> reads, writes;  // an observation writes the gaps of its data
    std::set<const ir::Step*> locals;    // that it needs
  };

  void note_uses(const ir::Step& step, Task& task) const {
    for (const ir::Node& part : step.parts) {
      if (step.kind != Statement::Kind::likelihood || &part != step.parts.data()) {
        add_subjects(part, task.reads);
      } else if (may_have_gaps(step, frame_)) {
        add_subjects(part.code == Code::index ? part.operands[0] : part, task.writes);
      }
      for (const Task& local : locals_) {
        if (!ir::reads_any(part, {&local.step->targets[0].slot, 1})) continue;
        task.locals.insert(local.locals.begin(), local.locals.end());
        if (task.locals.insert(local.step).second)
          task.reads.insert(task.reads.end(), local.reads.begin(), local.reads.end());
      }
    }
    if (!step.targets.empty() && !step.defines_local()) task.writes.push_back({step.targets[0].name});
    for (const ir::Step& inner : step.body) note_uses(inner, task);
  }

  Task task_of(const ir::Step& step) const {
    Task task{&step};
    note_uses(step, task);
    return task;
  }

  static bool is_written(const Subject& read, std::span<const Task> by) {
    return std::ranges::any_of(by, [&](const Task& task) {
      return std::ranges::any_of(task.writes, [&](const Subject& written) { return written.overlaps(read); });
    });
  }

  static bool waits(const Task& task, std::span<const Task> on) {
    return std::ranges::any_of(task.reads, [&](const Subject& read) { return is_written(read, on); });
  }

  // What a function reads cannot be put in order, and `.sample` draws afresh at each pass.
  bool is_read_by_functions() const {
    bool found = false;
    const auto look_at = [&](const ir::Node& node, bool is_own) {
      found = found || (node.code == Code::field && node.source->name == "sample" && !loop_.is_implied) ||
              (node.code == Code::name && !is_own && is_written({node.name}, tasks_));
    };
    ir::for_each_node(loop_, [&](const ir::Node& node, bool is_own) {
      look_at(node, is_own);
      const Callee callee = node.code == Code::name && node.operands.empty() ? callee_named(node, frame_) : Callee();
      found = found || (callee.native && callee.native->question && !frame_.home.find(node.name) && !loop_.is_implied);
      const auto look_into = [&](const Value& function) {
        if (const auto* closure = function.object<Closure>()) ir::for_each_node(*closure->routine, look_at, false);
      };
      if (!callee.function) return;
      look_into(*callee.function);
      for (const Place& place : reach_of(*callee.function)) look_into(place.binding()->value);
    });
    return found;
  }

  Passes with_locals(const Task& task) const {
    Passes passes = passes_;
    for (const Task& local : locals_) {
      if (task.locals.contains(local.step)) passes.locals.push_back(local.step);
    }
    return passes;
  }

  // With the locals that they need, in the order of the script.
  static std::vector<const ir::Step*> steps_of(std::span<const Task> tasks) {
    std::set<const ir::Step*> all;
    for (const Task& task : tasks) {
      all.insert(task.step);
      all.insert(task.locals.begin(), task.locals.end());
    }
    std::vector steps(all.begin(), all.end());
    std::ranges::sort(steps, {}, [](const ir::Step* step) { return step->span().begin; });
    return steps;
  }

  void run_all(std::vector<Task> pending) {
    while (!pending.empty()) {
      const auto ready = std::ranges::find_if(pending, [&](const Task& task) { return !waits(task, pending); });
      const std::vector<Task> next = ready != pending.end() ? std::vector{*ready} : entwined(pending);
      if (ready != pending.end() || (next.size() == 1 && next[0].step->kind == Statement::Kind::loop)) {
        execute(*next[0].step, frame_, with_locals(next[0]));
      } else if (!run_entwined(next)) {
        run_in_turn(loop_, steps_of(next), passes_, frame_);
      }
      std::erase_if(pending, [&](const Task& task) { return std::ranges::count(next, task.step, &Task::step) > 0; });
    }
  }

  // Without those that can follow, since no other reads what they write.
  static std::vector<Task> entwined(std::vector<Task> tasks) {
    const auto can_follow = [&](const Task& task) {
      return std::ranges::none_of(tasks, [&](const Task& other) { return waits(other, {&task, 1}); });
    };
    for (auto last = std::ranges::find_if(tasks, can_follow); last != tasks.end();
         last = std::ranges::find_if(tasks, can_follow))
      tasks.erase(last);
    return tasks;
  }

  bool run_entwined(std::vector<Task> tasks) {
    const auto is_drawn = [](const Task& task) { return task.step->kind != Statement::Kind::definition; };
    const auto drawn = std::ranges::find_if(tasks, is_drawn);
    if (drawn == tasks.end()) return define_by_scan(steps_of(tasks), passes_, frame_);
    if (std::ranges::count_if(tasks, is_drawn) > 1 || drawn->step->kind == Statement::Kind::loop ||
        passes_.count() < least_for_a_scan)
      return false;
    std::vector<ir::Name> written;
    for (const Task& task : tasks) written.push_back(task.writes[0].name);
    const Task link = *drawn;
    tasks.erase(drawn);
    return draw_as_chain(*link.step, with_locals(link), written, frame_, [&] { run_all(tasks); });
  }

  const ir::Step& loop_;
  Passes passes_;
  Frame& frame_;
  std::vector<Task> locals_, tasks_;
};

bool reads_other_passes(const ir::Step& loop) {
  const std::vector<ir::Name> defined = ir::names_defined(loop);
  bool found = false;
  ir::for_each_node(loop, [&](const ir::Node& node, bool /*is_own*/) {
    found = found || (node.code == Code::index && node.operands[0].code == Code::name &&
                      std::ranges::count(defined, node.operands[0].name) > 0 && node.operands[1].code == Code::chain);
  });
  return found;
}

void check_loop_length(const ir::Node& set, Frame& frame) {
  if (!set.source->is_written_range() || frame.context.prediction) return;
  const auto [first, last] = range_ends(evaluate(set.operands[0], frame), evaluate(set.operands[1], frame));
  if (last - first >= limits::unrolled_passes) count_passes(last - first + 1, frame.context);
}

}  // namespace

void execute_loop(const ir::Step& loop, Frame& frame, const Passes& outer) {
  if (outer.dimensions.empty() && (!loop.is_regular || reads_other_passes(loop)))
    check_loop_length(loop.parts[0].operands[0], frame);
  Passes passes = outer;
  passes.add(new_dimension(loop.parts[0], frame));
  execute_passes(loop, passes, frame);
}

void execute_passes(const ir::Step& loop, const Passes& passes, Frame& frame) {
  if (passes.count() == 0) return;
  std::vector<const ir::Step*> steps;
  for (const ir::Step& step : loop.body) {
    if (step.defines_local()) located(step.span(), [&] { check_is_new(step.targets[0].name, step, frame); });
    steps.push_back(&step);
  }
  const bool is_regular = passes.dimensions.size() > 1 || (loop.is_regular && frame.context.takes_shortcuts);
  if (!is_regular || !Schedule(loop, passes, frame).run()) run_in_turn(loop, steps, passes, frame);
}

}  // namespace bmod
