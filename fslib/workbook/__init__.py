"""Running notebooks: parameters, papermill, reports, sweeps and the command line."""
