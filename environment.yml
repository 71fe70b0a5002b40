# conda env create -f environment.yml && conda activate fslib && make test VENV=
name: fslib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - beautifulsoup4
  - distributed
  - filelock
  - hypothesis
  - ipykernel
  - ipywidgets
  - jinja2
  - joblib
  - jupyterlab
  - lazy-loader
  - make
  - matplotlib-base
  - nbconvert-core
  - nbval
  - numba>=0.61
  - numpy>=2.0
  - openpyxl
  - pandas>=2.2
  - papermill>=2.6
  - pip
  - pooch
  - pytest
  - pytest-xdist
  - pywavelets
  - scikit-learn>=1.8
  - scipy>=1.14
  - tqdm
  - typer
  - pip:
      - --editable .[test]
