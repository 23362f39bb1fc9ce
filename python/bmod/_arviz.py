"""Draws as ArviZ holds them."""

from typing import Any

from ._values import Array

_STATISTICS = {"lp__": ("lp", float), "accept_stat__": ("acceptance_rate", float), "stepsize__": ("step_size", float),
               "treedepth__": ("tree_depth", int), "n_leapfrog__": ("n_steps", int), "divergent__": ("diverging", bool),
               "energy__": ("energy", float)}


def _dataset(arrays: dict[str, Array], front: list[str]) -> Any:
    """Axes are named after their variable, so observed data share theirs with their replicates and likelihood."""
    import xarray
    variables = {}
    coordinates: dict[str, Any] = {}
    for given, array in arrays.items():
        name = f"{given}_" if given in ("chain", "draw") else given.replace("/", "_over_")
        axes = front + [f"{name}_dim_{k}" for k in range(len(array.shape) - len(front))]
        coordinates |= {axis: range(array.shape[k]) if axis in front else array.index(k) for k, axis in enumerate(axes)}
        variables[name] = (axes, array.to_numpy())
    return xarray.Dataset(variables, coordinates, {"inference_library": "bmod"})


def to_arviz(groups: dict[str, dict[str, Array]]) -> Any:
    import arviz
    import xarray
    datasets = {name: _dataset(arrays, [] if name == "observed_data" else ["chain", "draw"])
                for name, arrays in groups.items()}
    found = datasets["sample_stats"]
    if found:
        renamed = {name: found[column].astype(kind) for column, (name, kind) in _STATISTICS.items() if column in found}
    else:  # the draws are independent, so none has diverged
        places = [datasets["posterior"][axis] for axis in ("chain", "draw")]
        renamed = {"diverging": xarray.DataArray(False, places)}
    datasets["sample_stats"] = xarray.Dataset(renamed, attrs=found.attrs)
    datasets = {name: dataset for name, dataset in datasets.items() if dataset}
    is_old = arviz.__version__.startswith("0.")
    return arviz.InferenceData(**datasets) if is_old else xarray.DataTree.from_dict(datasets)
