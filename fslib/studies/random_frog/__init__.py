"""Random Frog on the Corn spectra."""
