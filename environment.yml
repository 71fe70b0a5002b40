# conda env create -f environment.yml && conda activate fslib && make test VENV=
name: fslib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - distributed
  - filelock>=3.13
  - hypothesis
  - ipykernel>=6.17
  - ipywidgets
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab
  - lazy-loader>=0.4
  - make
  - matplotlib-base>=3.9
  - nbconvert-core>=7.16.5
  - nbval
  - numba>=0.61
  - numpy>=2.0
  - openpyxl
  - pandas>=2.2
  - papermill>=2.6
  - pip
  - pooch>=1.8
  - pytest
  - pytest-xdist
  - pywavelets>=1.7
  - scikit-learn>=1.8
  - scipy>=1.15
  - tqdm>=4.66
  - typer>=0.18
  - pip:
      - --editable .[test]
