"""What it costs to reach bmod from Python and R, in CPU time. Each figure is the median of five."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TASKS = ["A frame of 10^6 rows by 10 columns of numbers",
         "The same with 6 of numbers, and integers, texts, a factor and dates",
         "A new exact question of a fit", "A whole exact fit, with its data and one question",
         "The log likelihood of 3,000 rows at each draw of a logistic regression"]
COIN = "data k; p ~ Beta(1, 1); observe k ~ Binomial(10, p)"
LOGISTIC = "data x, y; a ~ Normal(0, 2); b ~ Normal(0, 2); observe y ~ Bernoulli(logit=a + b * x); query E(b)"

PYTHON = f"""
import random, statistics, time, timeit
import bmod, numpy as np, pandas as pd
def show(work, times=1):
    print(statistics.median(timeit.repeat(work, timer=time.process_time, number=times, repeat=5)) / times)
rng, n = np.random.default_rng(1), 10 ** 6
numbers = pd.DataFrame({{f"x{{k}}": rng.normal(size=n) for k in range(10)}})
g = rng.integers(100, size=n)
texts = np.array([f"g{{k}}" for k in range(100)], dtype=object)[g]
mixed = numbers.assign(x0=g, x1=texts, x2=pd.Categorical(texts), x3=pd.to_datetime(g, unit="D"))
for frame in (numbers, mixed):
    show(lambda: bmod.fit("data d", {{"d": frame}}))
coin = bmod.fit("{COIN}", {{"k": 7}})
show(lambda: coin.query(f"P(p > {{random.random()}})"), 200)
show(lambda: bmod.fit("{COIN}", {{"k": 7}}).query("E(p)"), 200)
fit = bmod.fit("{LOGISTIC}", {{"x": numbers.x0[:3000], "y": numbers.x0[:3000] > rng.logistic(size=3000)}})
show(lambda: fit._session.call("export", None, bmod._library.LOG_LIKELIHOOD).value())
"""

R = f"""
show <- function(work, times = 1) {{
  cat(median(replicate(5, sum(system.time(for (k in seq_len(times)) work())[1:2]))) / times, "\\n")
}}
n <- 1e6
numbers <- as.data.frame(matrix(rnorm(10 * n), n))
g <- sample(100, n, TRUE)
mixed <- transform(numbers, V1 = g, V2 = paste0("g", 1:100)[g], V3 = factor(g), V4 = as.Date("2024-01-01") + g)
for (frame in list(numbers, mixed)) show(function() bmod::fit("data d", list(d = frame)))
coin <- bmod::fit("{COIN}", list(k = 7))
show(function() bmod::query(coin, sprintf("P(p > %f)", runif(1))), 200)
show(function() bmod::query(bmod::fit("{COIN}", list(k = 7)), "E(p)"), 200)
fit <- bmod::fit("{LOGISTIC}", list(x = numbers$V1[1:3000], y = numbers$V1[1:3000] > rlogis(3000)))
show(function() bmod::log_lik(fit))
"""


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.check_output(command, env={**os.environ, **environment}, text=True)


def main() -> None:
    in_python = output_of(sys.executable, "-B", "-c", PYTHON, PYTHONPATH=str(ROOT / "python")).split()
    with tempfile.TemporaryDirectory() as folder:
        package = output_of(ROOT / "tools/make_r_package.sh", Path(os.environ["BMOD"]).parent / "bundle", folder)
        output_of("R", "CMD", "INSTALL", f"--library={folder}", package.strip())
        in_r = output_of("Rscript", "-e", R, R_LIBS=folder).split()
    print("| CPU milliseconds for | Python | R |\n|---|--:|--:|")
    for task, python, r in zip(TASKS, in_python, in_r, strict=True):
        print(f"| {task} | {1000 * float(python):.3g} | {1000 * float(r):.3g} |")
