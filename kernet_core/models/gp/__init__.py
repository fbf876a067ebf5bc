"""The Gaussian-process survival model, after Kim and Pavlovic (UAI 2018)."""
