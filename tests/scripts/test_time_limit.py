"""The clock decides nothing but when to stop, and `time_limit` stops everything."""

import signal
import subprocess
import time

from support import BMOD, COIN, IS_SANITIZED, PATIENCE, ProgramTest

# Its first draws diverge, so the chains start again, which they do only in the first quarter of their budget.
NECK = """x ~ Normal(0, 1); y ~ Normal(0, 3); z[1..8] ~ Normal(0, 1)
observe 0 ~ Normal(x + sum(z) / 1000, exp(3 * y))
set method = "mcmc"; set draws = 800
query E(y)
"""

# Each solve takes some 10^4 steps in 60 dimensions.
SLOW_ODE = """{priors}
fn turning(t, z) = concat(k * z[31..60], -k * z[1..30])
z = ode(turning, [1 for i in 1..60], [500, 1000, 1500], rtol=1e-7, atol=1e-7)
observe [0.3, -0.2, 0.9] ~ Normal(z[1..3, 1], 1)
"""
ONE_RATE = "k ~ Uniform(1, 2)"
THREE_RATES = "u[1..3] ~ Uniform(0.3, 0.6); k = sum(u)"


class TimeLimitTest(ProgramTest):
    def output(self, script, pause):
        command = [BMOD, "run", self.write("script.bmod", "query 1\n" + script)]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              bufsize=0) as process:
            process.stdout.readline()
            time.sleep(0.02)
            process.send_signal(signal.SIGSTOP)
            time.sleep(pause)
            process.send_signal(signal.SIGCONT)
            return process.communicate(timeout=PATIENCE)[0]

    def test_a_pause_changes_no_byte(self):
        limit = 120 if IS_SANITIZED else 16
        script = f"set time_limit = {limit}\n{NECK}"
        steady = self.output(script, 0)
        self.assertIn(b"E(y) = ", steady)
        self.assertEqual(self.output(script, 0.27 * limit), steady)

    def assert_stopped(self, script):
        """Left alone, each of these scripts would outlast the patience of `report`."""
        report = self.report("set time_limit = 0.2\n" + script)
        notes = report["errors"] or report["warnings"]
        self.assertTrue(any("`time_limit`" in note["message"] for note in notes), report)
        self.assertTrue(report["errors"] or not report["queries"][-1]["reliable"], report)

    def test_every_method_stops_on_a_slow_ode(self):
        self.assert_stopped(SLOW_ODE.format(priors=ONE_RATE) + "query E(k)")
        model = SLOW_ODE.format(priors=THREE_RATES)
        for method in "mcmc", "smc", "importance":
            with self.subTest(method):
                self.assert_stopped(model + f'set method = "{method}"; query k')
        for question in "query mle(k)", "query loo()", "plot k":
            with self.subTest(question):
                self.assert_stopped(model + question)

    def test_a_search_for_a_rare_event_blames_the_limit(self):
        simulator = "fn slow() { var s = 0\n for i in 1..100000 { x ~ Normal(0, 1)\n s = s + x }\n return s }\n"
        report = self.report(simulator + "s ~ slow(); observe s > 3000; set time_limit = 0.2; query E(s)")
        self.assertIn("`time_limit`", report["errors"][0]["message"])

    def test_an_answer_with_fewer_draws_than_were_set_says_so(self):
        report = self.report(COIN + 'set method = "mcmc"; set draws = 100000000; set time_limit = 0.1; query E(p)\n'
                             'query E(p^2); set method = "auto"; query E(p)')
        cut, _, whole = report["queries"]
        self.assertLess(cut["diagnostics"]["draws"], 10**8)
        self.assertAlmostEqual(whole["value"], 2 / 3)
        self.assertEqual(sum("cut this answer short" in note["message"] for note in report["warnings"]), 2)
