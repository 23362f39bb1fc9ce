import os
import pty
import re
import select
import time

from support import BMOD, COIN, ENDLESS_RUN, PATIENCE, ProgramTest


class Terminal:
    """bmod at the far end of a pseudo-terminal."""

    def __init__(self, folder, *arguments):
        self.pid, self.line = pty.fork()
        if self.pid == 0:
            os.chdir(folder)
            os.execve(BMOD, [BMOD, *arguments], {**os.environ, "HOME": str(folder), "TERM": "xterm", "NO_COLOR": "1"})
        self.opening = self.wait_for(r"bmod> $")

    def wait_for(self, pattern):
        seen, deadline = b"", time.monotonic() + PATIENCE
        while not re.search(pattern, seen.decode(errors="replace")):
            if not select.select([self.line], [], [], max(0, deadline - time.monotonic()))[0]:
                raise AssertionError(f"no {pattern!r} in {seen!r}")
            seen += os.read(self.line, 65536)
        return seen.decode()

    def press(self, keys, until):
        os.write(self.line, keys.encode())
        return self.wait_for(until)

    def enter(self, text):
        return self.press(text + "\r", r"\n(.*\x1b\[K)?(bmod>|  \.\.\.) $")

    def leave(self):
        os.write(self.line, b"\x04")
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        os.close(self.line)
        return status


class Prompt(ProgramTest):
    def start(self, *arguments):
        terminal = Terminal(self.folder, *arguments)
        self.addCleanup(lambda: self.assertEqual(terminal.leave(), 0))
        return terminal

    def test_completion(self):
        terminal = self.start()
        terminal.enter("größe = {height: [1, 2], weight: [3, 5]}")
        self.assertIn("= 8", terminal.enter("sum(grö\t.w\t)"))
        self.assertIn("= 1.5", terminal.enter("Gamm\t(sh\t3, ra\t2).mean"))
        self.assertIn("HalfCauchy", terminal.press("Half\t", "HalfStudentT"))
        terminal.press("\x03", r"\nbmod> $")

    def test_ctrl_c_is_not_lost_while_keys_are_handled(self):
        terminal = self.start()
        for _ in range(50):
            terminal.press("Half\t" + "x" * 200, "HalfStudentT")
            terminal.press("\x03", r"\nbmod> $")
        self.assertIn("= 42", terminal.enter("6 * 7"))

    def test_several_lines_and_a_pasted_script(self):
        terminal = self.start()
        self.assertTrue(terminal.enter("fn twice(x) {").endswith("... "))
        terminal.enter("\treturn 2 * x")
        terminal.enter("}")
        terminal.press(COIN.replace("\n", "\r") + "E(twice(\rp))\r", r"1\.33333[\s\S]*bmod> $")

    def test_redefinition_undo_interruption_and_saving(self):
        terminal = self.start("-i", self.write("start.bmod", "data k = 7\n" + COIN.replace("7", "k")))
        self.assertRegex(terminal.enter("p"), r"Beta\(alpha=8, beta=4\)[\s\S]*█")
        self.assertIn("replaces", terminal.enter("p ~ Beta(2, 2)"))
        terminal.enter("data k = 3")
        self.assertIn("Beta(alpha=5, beta=9)", terminal.enter("p"))
        self.assertIn("cannot give", terminal.enter("data k = 30"))
        self.assertIn("Beta(alpha=5, beta=9)", terminal.enter("p"))
        terminal.enter(":undo")
        self.assertIn("replaces", terminal.enter("observe k ~ Binomial(20, p)"))
        terminal.enter(ENDLESS_RUN.strip())
        terminal.press("E(p)\r", "left|so far")
        self.assertIn("interrupted", terminal.press("\x03", r"bmod> $"))
        for _ in range(3):
            terminal.enter(":undo")
        self.assertIn("= 0.375 ", terminal.enter("E(p)"))
        terminal.enter(":save kept.bmod")
        self.assertEqual(self.values((self.folder / "kept.bmod").read_text())[-1], 9 / 24)

    def test_history_lasts(self):
        first = Terminal(self.folder)
        first.enter("6 * 7")
        first.leave()
        self.assertIn("= 42", self.start().enter("\x1b[A"))

    def test_two_prompts_share_a_private_history(self):
        first, second = self.start(), self.start()
        first.enter("6*7")
        second.enter("8*9")
        history = self.folder / ".bmod_history"
        self.assertEqual(history.read_text().split()[1:], ["6*7", "8*9"])
        self.assertEqual(history.stat().st_mode & 0o077, 0)

    def test_the_history_replaces_no_other_file(self):
        self.write(".bmod_history", "my notes")
        self.start().enter("6 * 7")
        self.assertEqual((self.folder / ".bmod_history").read_text(), "my notes")

    def test_each_entry_writes_its_file_at_once(self):
        self.start().enter(f'query [7], to="{self.write("out.csv", "old")}"')
        self.assertEqual((self.folder / "out.csv").read_text(), "value\n7\n")

    def test_help(self):
        self.assertRegex(self.start().enter(":help Gamma"), r"shape[\s\S]*formula[\s\S]*example")


class Pipe(ProgramTest):
    def test_no_prompts_and_errors_do_not_stop_it(self):
        done = self.bmod(input="x = 2\ny = x +\n 1\nnonsense\nx = 5\ny\n")
        self.assertEqual((done.returncode, done.stdout), (1, "y = 6\n"))

    def test_a_long_script_is_loaded_and_can_be_revised(self):
        self.write("long.bmod", "".join(f"a{k} = {k}\n" for k in range(20000)))
        self.assertIn("= 20006", self.bmod(input=":load long.bmod\na5 = 7\na5 + a19999\n").stdout)

    def test_a_new_definition_may_read_later_names(self):
        done = self.bmod(input="a = 1\nb = a + 1\nc = 10\na = c\nb\n:reset\n:model\n")
        self.assertEqual(done.stdout, "b = 11\n")

    def test_a_saved_script_leaves_out_questions_that_lost_their_meaning(self):
        self.bmod(input="x = [1, 2]\nx[2]\nsum(x)\nx = [5]\n:save kept.bmod\n")
        self.assertEqual(self.bmod("kept.bmod").stdout, "sum(x) = 5\n")

    def test_a_model_that_failed_gives_the_same_error_again(self):
        done = self.bmod(input="model m(k) { x ~ Normal(0, k) }\nm(-1).x\nm(-1).x\n")
        self.assertEqual(done.stderr.count("must be positive"), 2)

    def test_a_saved_script_finds_its_files(self):
        self.write("d.csv", "x\n1\n2\n")
        (self.folder / "sub").mkdir()
        self.bmod(input='d = read("d.csv")\nsum(d.x)\n:save sub/kept.bmod\n')
        self.assertEqual(self.bmod("sub/kept.bmod").stdout, "sum(d.x) = 3\n")
