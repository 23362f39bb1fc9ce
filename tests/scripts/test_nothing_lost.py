"""No run replaces or removes what it reads, or what bmod cannot tell to be its own."""

import os
import shutil

from support import COIN, RELEASED, ProgramTest

TABLE = "y\n1\n2\n"


class Lossless(ProgramTest):
    def files(self):
        return {file: file.read_bytes() for file in self.folder.rglob("*") if file.is_file()}

    def assert_refused(self, words, *arguments, **options):
        before = self.files()
        done = self.bmod(*arguments, **options)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(words, done.stderr)
        self.assertEqual(self.files(), before)

    def text(self, name):
        return (self.folder / name).read_text()


class NamedOutputs(Lossless):
    def test_an_input_is_safe_under_any_name(self):
        self.write("d.csv", TABLE)
        (self.folder / "sub").mkdir()
        os.symlink("d.csv", self.folder / "soft.csv")
        os.symlink(".", self.folder / "here")
        os.link(self.folder / "d.csv", self.folder / "hard.csv")
        for name in ("d.csv", "sub/../d.csv", "soft.csv", "here/d.csv", "hard.csv", self.folder / "d.csv"):
            with self.subTest(name):
                write = f'query [7], to="{name}"'
                self.assert_refused("this run reads it", "-e", f'd = read("d.csv"); {write}')
                self.assert_refused("this run reads it", "check", "-e", f'd = read("d.csv"); {write}')
                self.assert_refused("this run reads it", "-e", f"data y; {write}", "--data", "d.csv")
                self.assert_refused("is read here", "-e", f'{write}; d = read("d.csv")')

    def test_a_file_that_is_read_only_later(self):
        self.write("d.csv", TABLE)
        self.write("part.txt", "x = 1")
        writer = self.write("a.bmod", 'query [7], to="d.csv"')
        self.assert_refused("is read here", writer, self.write("b.bmod", 'd = read("d.csv")'))
        self.assert_refused("is read here", writer, "-e", "data name; d = read(name)", "--set", 'name="d.csv"')
        self.assert_refused("this run reads it", "-e", 'query [7], to="part.txt"; use "part.txt"')
        self.assert_refused("is read here", "-e", 'name = "part.txt"; query [7], to=name; use name')
        self.assert_refused("left as it was", writer, "-e", 'assert 1 > 2; d = read("d.csv")')
        self.assert_refused("is read here", "-i", writer, "b.bmod", input="")
        self.assert_refused("is read here", input='query [7], to="d.csv"\nread("d.csv")\n')

    def test_a_script_is_safe_from_its_own_output(self):
        self.assert_refused("this run reads it", self.write("m.txt", 'query [7], to="m.txt"'))
        self.assert_refused("this run reads it", self.write("m.svg", COIN + 'plot p, to="m.svg"'))
        self.assert_refused("this run reads it", self.write("m.html", "query 1"), "--report", "m.html")
        with open(self.folder / "m.txt") as script:
            self.assert_refused("this run reads it", "-", stdin=script)

    def test_any_other_named_file_is_replaced(self):
        script = f'query [7], to="{self.write("out.csv", TABLE)}"'
        self.values(script)
        self.assertEqual(self.text("out.csv"), "value\n7\n")
        self.write("out.csv", TABLE)
        self.assertEqual(self.bmod(input=script).returncode, 0)
        self.assertEqual(self.text("out.csv"), "value\n7\n")

    def test_a_table_that_is_read_back_serves_on_every_run(self):
        script = 'data n; query [n], to="t.csv"; query sum(read("t.csv").value)'
        self.write("t.csv", "value\n1\n")
        self.assertEqual(self.values(script, "--set", "n=1")[1], 1)
        if not os.listxattr(self.folder / "t.csv"):
            self.skipTest("needs a file system with extended attributes")
        self.assertEqual(self.values(script, "--set", "n=2")[1], 2)
        self.write("t.csv", "value\n5\n")
        self.assert_refused("is read here", "script.bmod", "--set", "n=3")

    def test_two_outputs_with_one_name(self):
        done = self.bmod("-e", 'query [1], to="t.csv"; query [2], to="./t.csv"')
        self.assertIn("replaces what the run wrote", done.stderr)
        for script in ('plot p; plot prior(p), to="plot-1.svg"', 'plot p, to="plot-2.svg"; plot prior(p)',
                       'query [1], to="chain-2.csv"'):
            self.assertIn("two outputs", self.bmod("-e", COIN + script, "--plots", ".", "--draws-csv", ".").stderr)

    def test_a_page_is_replaced_only_by_a_run_with_something_to_put_there(self):
        self.values("query 1", "--report", "page.html")
        self.assert_refused("no such file", "typo.bmod", "--report", "page.html")
        self.assert_refused("not defined", "-e", "query typo", "--report", "page.html")
        self.assert_refused("no such file", "script.bmod", "--data", "typo.csv", "--report", "page.html")
        self.bmod("-e", "query 6 * 7; assert false", "--report", "page.html")
        self.assertIn("42", self.text("page.html"))


class NumberedOutputs(Lossless):
    def test_only_its_own_stale_files_go(self):
        for name in ("chain-5.csv", "plot-2.svg"):
            shutil.copy(RELEASED / name, self.folder)
        shutil.copy(RELEASED / "chain-5.csv", self.folder / "chain-50.csv")
        self.write("chain-12.csv", TABLE)
        self.write("plot-3.svg", '<svg xmlns="http://www.w3.org/2000/svg"/>')
        self.values(COIN + 'plot p, to="plot-9.svg"', "--draws-csv", ".", "--plots", ".")
        self.assertEqual(set(os.listdir(self.folder)), {*(f"chain-{k}.csv" for k in (1, 2, 3, 4, 12, 50)),
                                                        *(f"plot-{k}.svg" for k in (1, 3, 9)), "script.bmod"})

    def test_no_one_elses_file_is_replaced(self):
        self.values(COIN, "--draws-csv", ".")
        self.write("chain-3.csv", TABLE)
        self.assert_refused("chain-3.csv", "-e", COIN, "--draws-csv", ".", "--seed", "2")
        self.write("plot-1.svg", "<svg/>")
        self.assert_refused("plot-1.svg", "-e", COIN + "plot p", "--plots", ".")

    def test_an_edited_plot_is_no_longer_its_own(self):
        self.values(COIN + "plot p", "--plots", ".")
        if not os.listxattr(self.folder / "plot-1.svg"):
            self.skipTest("needs a file system with extended attributes")
        self.write("plot-1.svg", self.text("plot-1.svg").replace("white", "ivory"))
        self.assert_refused("plot-1.svg", "script.bmod", "--plots", ".")

    def test_its_own_draws_are_safe_when_it_reads_them(self):
        for number in (2, 5):
            self.write(f"chain-{number}.csv", f"# model = bmod\n# method = sample\n# id = {number}\np,q\n1,2\n")
        script = "data p; m ~ Normal(mean(p), 1)"
        self.assert_refused("this run reads it", "-e", script, "--data", "chain-2.csv", "--draws-csv", ".")
        self.values(script, "--data", "chain-5.csv", "--draws-csv", ".")
        self.assertTrue((self.folder / "chain-5.csv").exists())

    def test_a_run_with_no_plot_removes_none(self):
        self.values(COIN + "plot p", "--plots", ".")
        self.values(COIN, "--plots", ".")
        self.assertTrue((self.folder / "plot-1.svg").exists())


class Saving(Lossless):
    def test_no_script_is_saved_over(self):
        self.write("m.bmod", "# notes\nx = 1\ny = typo\nz = 3\n")
        self.assert_refused("there already", input="a = 1\n:save m.bmod\n")
        self.assert_refused("nothing to save", input=":save m.bmod\n")
        self.assert_refused("this run reads it", "-i", "m.bmod", input=":save ./m.bmod\n")

    def test_a_prompt_may_save_again(self):
        self.assertEqual(self.bmod(input="a = 1\n:save m.bmod\nb = 2\n:save m.bmod\n").returncode, 0)
        self.assertEqual(self.text("m.bmod"), "a = 1\nb = 2\n")
