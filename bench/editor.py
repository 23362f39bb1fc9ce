"""The processor time that `bmod lsp` takes to answer, on a script of 500 lines with a half-typed line in it."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from measure import BMOD

REPEATS = 20
PART = """\
alpha{k}[g in levels(d.group)] ~ Normal(0, 2)
slope{k} ~ Normal({k}, 1)
sigma{k} ~ HalfNormal(1)
fn curve{k}(x, power=1) = slope{k} * x^power
mu{k} = alpha{k}[d.group] + curve{k}(standardize(d.x))
observe d.y ~ Normal(mu{k}, sigma{k})
walk{k}[1] ~ Normal(0, 1)
for t in 2..50 {{ walk{k}[t] ~ Normal(walk{k}[t - 1], sigma{k}) }}
query P(slope{k} > 0)
query summary(alpha{k})
"""
HALF_TYPED = "extra ~ Normal(slope1, sig"


class Server:
    def __init__(self) -> None:
        self.process = subprocess.Popen([BMOD, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def processor_milliseconds(self) -> float:
        time.sleep(0.05)  # the count is brought up to date when the process waits
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e6

    def exchange(self, message: dict[str, object]) -> str:
        assert self.process.stdin and self.process.stdout
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()
        length = int(self.process.stdout.readline().split(b":")[1])
        return self.process.stdout.read(length + 2).decode()

    def milliseconds_for(self, message: dict[str, object]) -> float:
        start = self.processor_milliseconds()
        for _ in range(REPEATS):
            self.exchange(message)
        return (self.processor_milliseconds() - start) / REPEATS


def main() -> None:
    lines = ['data d = read("rows.csv")', *"".join(PART.format(k=k) for k in range(50)).splitlines()[:498], HALF_TYPED]
    with tempfile.TemporaryDirectory() as folder:
        rows = "".join(f"{k},{k % 7 / 2},g{k % 10}\n" for k in range(1000))
        Path(folder, "rows.csv").write_text("x,y,group\n" + rows)
        document = {"uri": Path(folder, "model.bmod").as_uri()}
        server = Server()
        server.exchange({"id": 1, "method": "initialize"})
        change: dict[str, object] = {"method": "textDocument/didChange", "params": {
            "textDocument": document, "contentChanges": [{"text": "\n".join(lines)}]}}
        faults = json.loads(server.exchange(change))["params"]["diagnostics"]
        assert len(faults) == 1, "all but one line must be checked"
        print("| Answer | Milliseconds |\n|---|--:|")
        print(f"| diagnostics after a change | {server.milliseconds_for(change):.1f} |")
        place = {"textDocument": document, "position": {"line": len(lines) - 1, "character": HALF_TYPED.index(",")}}
        for service in ["completion", "documentSymbol", "hover", "signatureHelp", "definition"]:
            request = {"id": 2, "method": f"textDocument/{service}", "params": place}
            print(f"| {service} | {server.milliseconds_for(request):.1f} |")
        server.process.communicate()
