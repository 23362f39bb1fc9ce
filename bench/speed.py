"""Effective draws per CPU second on generated data, beside CmdStan (if CMDSTAN names it) and JAGS (if on the PATH)."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Callable, Optional

import numpy as np
from scipy import special

from measure import BMOD, measure, print_heading, print_row

MODELS = Path(__file__).parent / "models"
CHAINS, DRAWS = 4, 1000
Data = dict[str, Any]
Run = Optional[tuple[float, Any]]  # CPU seconds, and draws by chain, iteration and parameter


def generated(name: str) -> Data:
    rng = np.random.default_rng(1)
    n, k, j = 1000, 5, 40
    design, group = rng.normal(size=(n, k)) + rng.normal(size=(n, 1)), rng.integers(j, size=n)
    signal, effects = design @ np.linspace(-0.4, 0.4, k), rng.normal(0, 0.5, j)[group]
    y = {"linear": rng.normal(signal), "logistic": rng.binomial(1, special.expit(signal)),
         "groups": rng.poisson(np.exp(signal + effects))}[name]
    return {"N": n, "K": k, "J": j, "X": design, "g": group + 1, "y": y}


def least_ess(draws: Any) -> float:
    """By Geyer's initial positive sequence, over all chains."""
    chains, length, _ = draws.shape
    spectrum = np.fft.rfft(draws - draws.mean(axis=(0, 1)), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2, axis=1)[:, :length - length % 2].mean(axis=0)
    pairs = (covariance[0::2] + covariance[1::2]) / covariance[0]
    time = 2 * (pairs * np.cumprod(pairs > 0, axis=0)).sum(axis=0) - 1
    return float(chains * length / max(time.max(), 1 / np.log10(chains * length)))


def read_chains(folder: Path) -> Any:
    chains = []
    for file in sorted(folder.glob("chain*.csv")):
        header, *rows = (line for line in file.read_text().splitlines() if not line.startswith("#"))
        wanted = [k for k, name in enumerate(header.split(",")) if name.split(".")[0] in ("b", "s")]
        chains.append(np.loadtxt(rows, delimiter=",")[:, wanted])
    return np.array(chains)


def run_bmod(name: str, folder: Path, method: str = "auto") -> Run:
    cost = measure([BMOD, MODELS / f"{name}.bmod", "--data", "data.json", "--method", method, "--draws-csv", "."],
                   folder)
    return cost.cpu_s, read_chains(folder)


def run_cmdstan(name: str, folder: Path) -> Run:
    if "CMDSTAN" not in os.environ:
        return None
    shutil.copy(MODELS / f"{name}.stan", folder)
    measure(["make", "-C", os.environ["CMDSTAN"], "STAN_FLAGS=_native", "STAN_NO_RANGE_CHECKS=true",
             "PRECOMPILED_HEADERS=true", "STANCFLAGS=--O1", folder / name], folder,
            {**os.environ, "CXXFLAGS": "-march=native", "CPPFLAGS": ""})
    cost = measure([folder / name, "sample", f"num_chains={CHAINS}", "algorithm=hmc", "metric=dense_e", "data",
                    "file=data.json", "output", "file=chain.csv", "random", "seed=1"], folder)
    return cost.cpu_s, read_chains(folder)


def run_jags(name: str, folder: Path) -> Run:
    if not shutil.which("jags"):
        return None
    dump = []
    for key, values in generated(name).items():
        array = np.asarray(values)
        numbers = f"c({', '.join(map(str, array.flatten('F').tolist()))})"
        dump.append(f"{key} <- " + (f"structure({numbers}, .Dim=c{array.shape})" if array.ndim == 2 else numbers))
    (folder / "data.R").write_text("\n".join(dump) + "\n")
    monitors = "monitor b\n" + "monitor s\n" * (name != "logistic")
    (folder / "run.jags").write_text(f'load glm\nmodel in "{MODELS / name}.jags"\ndata in data.R\n'
                                     f"compile, nchains({CHAINS})\ninitialize\nupdate {DRAWS}\n{monitors}"
                                     f"update {DRAWS}\ncoda *\n")
    cost = measure(["jags", "run.jags"], folder)
    chains = [np.loadtxt(folder / f"CODAchain{k + 1}.txt")[:, 1].reshape(-1, DRAWS).T for k in range(CHAINS)]
    return cost.cpu_s, np.array(chains)


ENGINES: dict[str, Callable[[str, Path], Run]] = {
    "bmod": run_bmod,
    "bmod --method mcmc": lambda name, folder: run_bmod(name, folder, "mcmc"),
    "CmdStan, dense metric": run_cmdstan,
    "JAGS": run_jags,
}


def main() -> None:
    print_heading("model", *ENGINES)
    for name in sorted(path.stem for path in MODELS.glob("*.bmod")):
        cells: list[object] = []
        for engine in ENGINES.values():
            with tempfile.TemporaryDirectory() as folder:
                data = {key: np.asarray(values).tolist() for key, values in generated(name).items()}
                (Path(folder) / "data.json").write_text(json.dumps(data))
                run = engine(name, Path(folder))
            cells.append(f"{least_ess(run[1]) / run[0]:,.0f}" if run else "not installed")
        print_row(name, *cells)
