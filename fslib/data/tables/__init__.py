"""Users' tables: from a file to a sheet of cells, to typed columns, to inputs and a target."""
