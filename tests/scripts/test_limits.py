"""Past a limit comes a refusal that names it, under a cap on memory and time. Within the limits, things work."""

import resource

from support import IS_SANITIZED, ProgramTest


def cap():
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


class Limits(ProgramTest):
    def refused(self, script, words):
        errors = self.report(script, preexec_fn=cap)["errors"]
        self.assertRegex(errors[0]["message"], words)

    def test_deep_nesting(self):
        deep = 100_000
        for text in ("(" * deep + "1" + ")" * deep, "[" * deep + "]" * deep, "-" * deep + "x", "2" + "^2" * deep,
                     "x" + "[1]" * deep, "x => " * deep + "1", "if true then 1 else " * deep + "1"):
            self.refused("query " + text, "256")
        self.refused("".join(f"for i{k} in 1..1 {{\n" for k in range(deep)), "256")
        self.refused("fn f(x) { if x { return 1 }" + " else if x { return 1 }" * deep + "}", "256")

    def test_endless_recursion(self):
        self.refused("fn f(n) = f(n + 1)\nquery f(1)", "1000")
        self.refused("fn f(n) = " + "1 + (" * 200 + "f(n)" + ")" * 200 + "\nquery f(1)", "1000")
        self.refused("model m(k) { inner = m(k + 1) }\nquery m(1)", "256")

    def test_endless_loops(self):
        def runs_out_of_steps(script):
            # Under a sanitizer the default time limit would come first.
            self.refused("set time_limit = 600\n" + script, r"10\^8")

        runs_out_of_steps("fn f() { while true { }\n return 1 }\nquery f()")
        runs_out_of_steps("fn f() { var n = 0\n while n >= 0 { n = n + 1 }\n return n }\nquery f()")
        runs_out_of_steps("fn f(v) { var s = v\n for i in 1..1e12 { s = s + v }\n return s }\nquery f([1, 2])")
        runs_out_of_steps("fn f(x) { var i = 1; var s = x\n while i > 0 { s = s + x; i = i + 1 }\n return s }\n"
                          "x ~ Normal(0, 1); query f(x)")
        self.refused("fn f(v) { var i = 1; var s = v\n while i < 5 { s = concat(s, v) }\n return s }\nquery f([1, 2])",
                     "never ends")
        self.refused("x[1] = 1\nfor t in 2..1e8 { x[t] = x[t - 1] }", r"10\^7")

    def test_an_endless_loop_of_slow_steps(self):
        self.refused("set time_limit = 1\nfn f() { var a = [1]\n while len(a) > 0 { a = concat(a, [1]) }\n return a }\n"
                     "query f()", "10 seconds")

    def test_huge_arrays(self):
        for text in ("query len(1..1e12)", "query fill(0, 1e6, 1e6)", "x[1..1e12] ~ Normal(0, 1)",
                     "query column(1..1e5) * (1..1e5)"):
            self.refused(text, r"10\^9")
        if not IS_SANITIZED:  # a sanitizer cannot start under a cap on memory
            self.refused("query len(1..9e8)", "memory")
        self.refused("query " + "[" * 9 + "1" + "]" * 9, "8 axes")

    def test_wide_designs(self):
        table = "n = 1..100000\nd = {y: sin(n), id: text(n), a: text(n % 50), b: text(n % 47)}\n"
        self.refused(table + 'm = regression("y ~ id", d)', "100000 columns.*2000")
        self.refused(table + 'm = regression("y ~ id:a", d)', "2000")
        self.refused(table + f'm = regression("y ~ {"*".join(f"I(y + {k})" for k in range(13))}", d)', "4096")

    def test_a_cycle_of_files(self):
        self.write("other.bmod", 'use "script.bmod"')
        self.refused('use "other.bmod"', "cycle")

    def test_deep_json(self):
        self.write("deep.json", "[" * 100_000 + "]" * 100_000)
        self.refused('query read("deep.json")', "256")

    def test_no_place_to_start(self):
        self.refused("a[1..3] ~ Cauchy(0, 1)\nfactor log(-1 - sum(a^2))\nquery a", "starting|impossible")

    def test_within_the_limits(self):
        def value(script):
            return self.values(script, preexec_fn=cap)[0]

        self.assertEqual(value("query " + "+".join(["1"] * 100_000)), 100_000)
        self.assertEqual(value("x ~ Normal(1, 1)\nquery E(" + "+".join(["x"] * 100_000) + ")"), 100_000)
        self.assertEqual(value("query " + "(" * 250 + "1" + ")" * 250), 1)
        self.assertEqual(value("fn f(n) = if n == 0 then 0 else 1 + f(n - 1)\nquery f(990)"), 990)
        self.assertEqual(value("fn f(n) = if n == 0 then 0 else " + "max(0, " * 20 + "1 + f(n - 1)" + ")" * 20
                               + "\nquery f(990)"), 990)
        self.assertEqual(value("fn f(n) { var x = fill(1, n)\n for i in 2..n { x[i] = x[i - 1] + 1 }\n return x }\n"
                               "query max(f(200000))"), 200_000)
