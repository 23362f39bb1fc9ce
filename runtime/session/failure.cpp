#include "runtime/session/failure.hpp"

#include "runtime/session/checking.hpp"

namespace bmod {

std::optional<Failure> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const UsageError& error) {
    return Failure{error.diagnostic, Failure::Cause::usage};
  } catch (const Errors& errors) {
    return Failure{errors.diagnostic, Failure::Cause::script, errors.later};
  } catch (const Error& error) {
    return Failure{error.diagnostic};
  } catch (const Interrupted&) {
    return Failure{{"interrupted"}, Failure::Cause::interrupt};
  } catch (const std::bad_alloc&) {
    return Failure{{"this needs more memory than there is"}};
  } catch (const std::exception& fault) {
    return Failure{{fmt::format("bmod went wrong: {}", fault.what()),
                    "this is a fault in bmod; please report it with the script"}};
  }
}

}  // namespace bmod
