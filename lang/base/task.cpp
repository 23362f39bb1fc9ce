#include "lang/base/task.hpp"

#include "lang/base/run.hpp"

namespace bmod {

Task::Task(const char* name) {
  TaskBoard& board = Run::current().board();
  const char* none = nullptr;
  if (!board.is_watched || !board.name.compare_exchange_strong(none, name)) return;
  board_ = &board;
  board.done = 0;
  board.most_seconds = Run::current().deadline.seconds_left();
  ++board.serial;
}

Task::~Task() {
  if (board_ != nullptr) board_->name = nullptr;
}

void Task::reach(std::size_t done, std::size_t total) const {
  if (board_ != nullptr) board_->done = static_cast<double>(done) / static_cast<double>(total);
}

}  // namespace bmod
