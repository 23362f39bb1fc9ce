#include <bmod/bmod.h>
#include <stdio.h>

int main(void) {
  bmod_session* session = bmod_open();
  const double visits[] = {8, 4, 5, 9, 5, 2};
  const size_t days = 6;
  bmod_bind(session, "visits", &(bmod_value){.kind = BMOD_NUMBERS, .rank = 1, .shape = &days, .numbers = visits});
  bmod_run(session, "data visits; rate ~ Gamma(shape=3, scale=1); observe visits ~ Poisson(rate)", NULL);
  const bmod_status status = bmod_ask(session, "E(rate)");
  const bmod_value* entry = &bmod_result(session)->items[0];
  if (status == BMOD_OK) printf("mean %g\n", bmod_field(entry, "value")->numbers[0]);
  if (status != BMOD_OK) fputs(bmod_field(entry, "text")->texts[0], stderr);
  bmod_close(session);
  return status;
}
