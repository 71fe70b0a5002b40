"""A clean table, for tests to spoil."""

import numpy as np
import pandas as pd

N = 36
SHUFFLED = np.random.default_rng(1).permutation(N)


def samples(seed=0, n=N, **columns):
    """Ids, two inputs and a target; each further column repeats the values given."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal([10, 5, 50], [1, 1, 5], (n, 3)).round(2), columns=[*"aby"])
    frame.insert(0, "sample", [f"S{k}" for k in range(n)])
    return frame.assign(**{name: np.resize(np.array(v, object), n) for name, v in columns.items()})


def with_code(code, columns="ab", **more):
    frame = samples(**more).astype(dict.fromkeys(columns, object))
    for k, name in enumerate(columns):
        frame.loc[k::7, name] = code
    return frame
