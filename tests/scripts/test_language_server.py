"""`bmod lsp` from outside. In a script, ‸ marks the cursor. editors/vscode/test drives it with a real client."""

import json
import os
import random
import subprocess
import unittest

from support import BMOD, COIN, PATIENCE, ROOT, ProgramTest

CAPABILITIES = {"textDocument": {"hover": {"contentFormat": ["markdown"]},
                                 "documentSymbol": {"hierarchicalDocumentSymbolSupport": True}}}
PARAMETER, FIELD, VARIABLE, KEYWORD = 10, 5, 6, 14
ERROR, WARNING, UNCHECKED, UNSUPPLIED = 1, 2, 3, 4
FARMS = 'farm,yield,Dose (mg)\nnorth,3.5,1\nsouth,4.5,2\nnorth,4,3\n'
READ = 'data d = read("farms.csv")\n'


def framed(message):
    body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def position_after(text):
    return {"line": text.count("\n"), "character": len(text.split("\n")[-1].encode("utf-16-le")) // 2}


def corners(span):
    return tuple(span[end][part] for end in ("start", "end") for part in ("line", "character"))


class ServerTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve() / "a földer"
        self.folder.mkdir()
        self.write("farms.csv", FARMS)
        self.uri = (self.folder / "model.bmod").as_uri()
        self.server = subprocess.Popen(["timeout", str(PATIENCE), BMOD, "lsp"], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE)
        self.addCleanup(self.server.communicate)
        self.request("initialize", capabilities=CAPABILITIES)

    def exchange(self, message):
        self.server.stdin.write(framed(message))
        self.server.stdin.flush()
        length = int(self.server.stdout.readline().split(b":")[1])
        return json.loads(self.server.stdout.read(length + 2))

    def request(self, method, **parameters):
        return self.exchange({"id": 1, "method": method, "params": parameters})["result"]

    def check(self, script):
        opened = {"textDocument": {"uri": self.uri, "version": 1, "text": script}}
        return self.exchange({"method": "textDocument/didOpen", "params": opened})["params"]["diagnostics"]

    def remarks(self, script):
        return sorted((found["range"]["start"]["line"], found["severity"]) for found in self.check(script))

    def ask(self, service, script, **more):
        self.check(script.replace("‸", ""))
        return self.request(f"textDocument/{service}", textDocument={"uri": self.uri},
                            position=position_after(script.split("‸")[0]), **more)

    def offered(self, script, kind=None):
        return [item["label"] for item in self.ask("completion", script) if kind in (None, item["kind"])]

    def hover(self, script):
        return (self.ask("hover", script) or {"contents": {"value": ""}})["contents"]["value"]


class Diagnostics(ServerTest):
    def test_every_fault_with_its_hint(self):
        found = self.check("rate ~ Gamma(3, 2)\nx = (1 +\nquery 1\nmu = 2\ny = [1, 2] + [1, 2, 3]\nquery muu\n")
        self.assertEqual([fault["range"]["start"]["line"] for fault in found], [0, 1, 4, 5])
        self.assertEqual(corners(found[0]["range"]), (0, 16, 0, 17))
        self.assertIn("hint: write Gamma(3, rate=2)", found[0]["message"])
        self.assertIn("did you mean `mu`?", found[3]["message"])

    def test_columns_are_utf16_of_the_text_as_typed(self):
        for before in ['θ = "😀😀"; ', 'cafe\u0301 = "\u1100\u1161"; ', "\ufeff", "x = 1\r\n\ty = 2; "]:
            with self.subTest(before):
                (fault,) = self.check(before + "query ne\u0301ant\r\n")
                self.assertEqual(fault["range"], {"start": position_after(before + "query "),
                                                  "end": position_after(before + "query ne\u0301ant")})

    def test_the_examples_have_no_errors(self):
        for example in sorted((ROOT / "examples").glob("*.bmod")):
            self.uri = example.as_uri()
            self.assertEqual([found for found in self.check(example.read_text()) if found["severity"] == ERROR], [])

    def test_nothing_is_inferred_or_written(self):
        script = COIN + 'set method = "mcmc"; set draws = 10^8\nquery [E(p)], to="out.csv"\nplot p, to="p.svg"\n'
        self.assertEqual(self.check(script + "assert E(p) > 2\n"), [])
        self.assertEqual(os.listdir(self.folder), ["farms.csv"])

    def test_what_needs_a_fit_is_no_error(self):
        for line in ["query posterior(p).alpha", "q ~ posterior(p)", "q ~ Truncated(posterior(p), 0.5)",
                     "q ~ Uniform(0, 1); query posterior(p).cdf(q)"]:
            self.assertEqual(self.remarks(COIN + line), [(2, UNCHECKED)], line)
        self.assertEqual(self.remarks(COIN + "query posterior(p).quantile([0.1, 0.9])[3]"), [(2, ERROR)])

    def test_heavy_statements_are_passed_over(self):
        spin = "fn spin(n) { var s = 0; for i in 1..n { for j in 1..n { s = s + sin(s + j) } }; return s }; "
        deep = "fn down(k) = if k == 0 then spin(9000) else 1 + sum([down(k - 1) for i in 1..1]); "
        os.mkfifo(self.folder / "pipe.csv")
        for heavy in [spin + "x = spin(9000)", spin + deep + "x = down(450)", "x = fill(1, 10^8)",
                      'x = read("pipe.csv")']:
            with self.subTest(heavy):
                self.assertEqual(self.remarks(heavy + "\ny = x + 1\nz = [1, 2][3]\nquery y + nothing\n"),
                                 [(0, UNCHECKED), (2, ERROR), (3, ERROR)])
        self.assertEqual(self.remarks('use "pipe.csv"\n'), [(0, UNCHECKED)])

    def test_a_script_that_is_too_long(self):
        self.assertEqual(self.remarks("x = 1\n" * 200_000), [(0, UNCHECKED)])

    def test_data_from_the_command_line_are_no_error(self):
        script = "data y, x\nmu ~ Normal(0, 1)\nobserve y ~ Normal(mu * x, 1)\nquery next(y)\nquery m\n"
        self.assertEqual(self.remarks(script), [(0, UNSUPPLIED), (4, ERROR)])

    def test_a_fault_in_a_used_file_is_shown_at_the_use(self):
        self.write("lib.bmod", "a = 1\nb = oops\n")
        (fault,) = self.check('x = 1\nuse "lib.bmod"\n')
        self.assertEqual(corners(fault["range"]), (1, 0, 1, 14))
        place = fault["relatedInformation"][0]["location"]
        self.assertEqual((place["uri"], corners(place["range"])), ((self.folder / "lib.bmod").as_uri(), (1, 4, 1, 8)))

    def test_a_changed_file_is_read_again(self):
        self.assertEqual(self.remarks(READ + "query d.soil\n"), [(1, ERROR)])
        self.write("farms.csv", "soil\n1\n")
        self.assertEqual(self.exchange({"method": "workspace/didChangeWatchedFiles"})["params"]["diagnostics"], [])


class Services(ServerTest):
    def test_hover(self):
        model = READ + "alpha[f in levels(d.farm)] ~ Normal(0, 1)\nmodel m { b[1..2, 1..3] ~ Normal(0, 1) }\n"
        for line, expected in {
            "query al‸pha": r'(?s)unknown numbers, length 2.*"north" and "south"',
            "query ‸d": r"(?s)table of 3 rows.*farm, yield and Dose \(mg\)",
            "query d.yield‸": "# known numbers, length 3",
            "query m.‸b": "shape 2 by 3",
            "x ~ Gam‸ma(": r"(?s)Gamma\(shape, .*Formula",
            "mean = 2; query me‸an(d.yield)": r"mean\(x, per=",
            "mean = 2; query mean(me‸an)": "mean = 2",
            "sd = 2; x ~ Normal(0, s‸d=1)": "^$",
            '# alp‸ha': "^$",
            "fn f(alpha) = al‸pha": "parameter: alpha\n```$",
        }.items():
            self.assertRegex(self.hover(model + line), expected)

    def test_hover_shows_no_stand_in(self):
        self.assertEqual(self.hover(COIN + "query ‸m = E(p)"), "```bmod\nquery m = E(p)\n# a known number\n```")

    def test_a_label_stays_text(self):
        self.assertRegex(self.hover('‸r = {"```": 1, "<b>": 2}'), r"(?s)^````bmod\n.*<b>\n````$")

    def test_columns_labels_and_files(self):
        columns = ["farm", "yield", "Dosemg"]
        for line, expected in {
            "query d.‸": columns,
            "model m {\n  observe d.y‸ ~ Normal(\n}": columns,
            "query d[d.yield > 1].‸": columns,
            'fit = regression("yield ~ fa‸': columns,
            'query d["‸"]': ["farm", "yield", "Dose (mg)"],
            'query d.farm == "‸': ["north", "south"],
            'e = read("‸")': ["farms.csv"],
            "model m(k) { a ~ Normal(0, k); b = 2 * a }\nquery m(1).‸": ["k", "a", "b"],
            "query 1.‸": [],
            "# d.‸": [],
        }.items():
            self.assertEqual(self.offered(READ + line), expected, line)
        self.assertEqual(self.ask("completion", "x = 1..‸", context={"triggerKind": 2, "triggerCharacter": "."}), [])
        self.assertIn("quantile", self.offered(COIN + "query posterior(p).‸"))
        self.assertIn("draws", self.offered("x = 1\nset seed = 1, ‸"))
        self.assertIn("mcmc", self.offered('set method = "‸"'))

    def test_a_large_file_gives_its_columns_alone(self):
        self.write("large.csv", "notes\nx;group\n" + "1,5;a\n" * 800_000 + "2;z\n")
        script = 'data d = read("large.csv", skip=1)\nquery counts(d.group)["z"]\n'
        self.assertEqual(self.remarks(script), [(0, UNCHECKED)])
        self.assertEqual(self.offered(script + "query d.‸"), ["x", "group"])

    def test_names_in_scope(self):
        for script, expected in {
            "a = 1\nquery ‸\nlater = 2": {"a"},
            "fn f(p, q=2) {\n  var r = 1\n  return r + ‸\n}\nlater = 2": {"p", "q", "r", "later"},
            "fn f(p) { var r = p }\nmodel m { s = 1 }\nquery ‸": {"m"},
            "for t in 1..3 {\n  step = 1\n  x[t] = ‸": {"t", "step", "x"},
            "for t in 1..3 { step = 1; x[t] = step }\nquery ‸": {"x"},
            "a ~ Normal(0,\nb = \nc ~ Beta(1, 1)\ndata e, g = 2\nquery ‸": {"a", "b", "c", "e", "g"},
            "query [‸ for i in 1..3]": {"i"},
            "observe y[j in 1..3] ~ Normal(‸": {"j"},
            "query bayes(1, loss=(truth, act) => ‸)": {"truth", "act"},
        }.items():
            self.assertEqual(set(self.offered(script, VARIABLE)), expected, script)

    def test_parameters_and_keywords(self):
        self.assertEqual(self.offered("x ~ Gamma(2, ‸", PARAMETER),
                         ["rate=", "scale=", "mean=", "sd=", "interval=", "level="])
        self.assertEqual(self.offered("fn f(a, b=[1, 2], c=3) = a\nquery f(1, ‸, c=2)", PARAMETER), ["b="])
        self.assertEqual(self.offered("x ~ Gamma([2, ‸", PARAMETER), [])
        self.assertIn("observe", self.offered("x = 1\nobs‸", KEYWORD))
        self.assertEqual(self.offered("x = 1 +\nobs‸", KEYWORD), [])

    def test_signatures(self):
        self.write("lib.bmod", "fn shared(u, v) = u\n")
        for script, expected in {
            "x ~ Normal(‸": "mean",
            'x ~ Normal(sum([1, 2]), ‸)': "sd",
            "x ~ Normal(0, precision=(1 + ‸": "precision",
            "x ~ Normal(\n  0,  # a, b\n  ‸\n)": "sd",
            'x = split("a, (b", ‸': "sep=",
            "x = max(1, 2, 3, ‸": "...",
            "fn f(𝜃,  # first\n     λ=1) = 1\nquery f(1, ‸": "λ=1",
            'use "lib.bmod"\nquery shared(1, ‸': "v",
        }.items():
            found = self.ask("signatureHelp", script)
            (signature,) = found["signatures"]
            begin, end = signature["parameters"][found["activeParameter"]]["label"]
            self.assertEqual(signature["label"].encode("utf-16-le")[2 * begin:2 * end].decode("utf-16-le"), expected)
        self.assertIsNone(self.ask("signatureHelp", "x ~ Normal(0, 1)‸"))
        self.assertIsNone(self.ask("signatureHelp", "x ~ Normal(0,\nquery ‸"))

    def test_definition(self):
        for script, expected in {
            "x = 1\nfn f(x) = 2 * ‸x": (1, 5, 1, 6),
            "x = 1\nfn f(x) = 2\nquery f(‸x)": (0, 0, 0, 1),
            "f = 1\nfn f(x) = 2\nquery ‸f(f)": (1, 3, 1, 4),
            "model m {\n  mu ~ Normal(0,\n}\nquery m.m‸u": (1, 2, 1, 4),
            "s[1] = 0\nfor t in 2..3 { s[t] = ‸s[t - 1] }": (0, 0, 0, 1),
        }.items():
            self.assertEqual(corners(self.ask("definition", script)["range"]), expected, script)
        self.write("lib.bmod", "\nfn shared(u) = u\n")
        found = self.ask("definition", 'use "lib.bmod"\nquery sha‸red(1)')
        self.assertEqual((found["uri"], found["range"]["start"]["line"]), ((self.folder / "lib.bmod").as_uri(), 1))

    def test_outline(self):
        script = "data a, b\nmodel m(k) {\n  p ~ Beta(\n  q = 1\n}\nfn f(x) = x\nquery e = 1\nquery e\n"
        self.assertEqual([(symbol["name"], symbol["detail"], [member["name"] for member in symbol["children"]])
                          for symbol in self.ask("documentSymbol", script)],
                         [("a", "data", []), ("b", "data", []), ("m", "model", ["p", "q"]), ("f", "function", []),
                          ("e", "definition", [])])

    def test_damaged_scripts(self):
        chance = random.Random(1)
        pieces = [*'()[]{}",.;=~#\n\\ ', "=>", "fn ", "model ", "for ", " in ", "data ", "set ", "d", "f", "é", "😀"]
        whole = READ + "fn f(x, y=1) { return [x for i in 1..2] }\nmodel m { a[j in 1..2] ~ Normal(f(1), d.yield[j]) }"
        for _ in range(150):
            script = whole
            for piece in [*chance.choices(pieces, k=chance.randrange(8)), "‸"]:
                at = chance.randrange(len(script) + 1)
                script = script[:at] + piece + script[at + chance.choice([0, 0, 1, 5, 200]):]
            for service in ["hover", "completion", "signatureHelp", "definition"]:
                self.ask(service, script)
            for symbol in self.ask("documentSymbol", script):
                outer, inner = corners(symbol["range"]), corners(symbol["selectionRange"])
                self.assertTrue(outer[:2] <= inner[:2] < inner[2:] <= outer[2:], script)


class Protocol(ServerTest):
    def test_bad_messages_get_errors_and_the_server_goes_on(self):
        self.check("x = 1")
        hover = {"id": "a", "method": "textDocument/hover"}
        for message, code in [(b"{", -32700), (b'"\xff"', -32700), (b"[" * 100_000, -32700), (b"[]", -32600),
                              (b" " * (17 << 20), -32600), ({"id": 1}, -32600), ({"id": 1, "method": "new"}, -32601),
                              (hover, -32602), ({**hover, "params": {"textDocument": {"uri": self.uri}}}, -32602)]:
            self.assertEqual(self.exchange(message)["error"]["code"], code)
        self.assertIsNone(self.request("textDocument/hover", textDocument={"uri": self.uri},
                                       position={"line": 0, "character": 10**12}))

    def test_how_it_ends(self):
        start, stop = framed({"id": 1, "method": "initialize"}), framed({"id": 2, "method": "shutdown"})
        leave = framed({"method": "exit"})
        for sent, status, complaint in [(start + stop + leave, 0, b""), (start + leave, 1, b""), (start, 0, b""),
                                        (start[:-1], 1, b"ended within"), (b"x = 1\n", 1, b"bmod check"),
                                        (b"Content-Length: -1\r\n\r\n", 1, b"Content-Length")]:
            done = subprocess.run([BMOD, "lsp", "--stdio"], input=sent, capture_output=True, timeout=PATIENCE)
            self.assertEqual(done.returncode, status, sent)
            self.assertIn(complaint, done.stderr)

    def test_a_burst_of_changes_is_checked_once(self):
        changes = [{"method": "textDocument/didChange",
                    "params": {"textDocument": {"uri": self.uri, "version": k},
                               "contentChanges": [{"text": f"query x{k}"}]}}
                   for k in range(20)]
        (self.folder / "sent").write_bytes(b"".join(map(framed, [{"id": 1, "method": "initialize"}, *changes])))
        with open(self.folder / "sent") as sent:
            output = self.bmod("lsp", stdin=sent).stdout
        self.assertEqual((output.count("publishDiagnostics"), output.count("`x19` is not defined")), (1, 1))


if __name__ == "__main__":
    unittest.main()
