"""What every layer uses: arrays, kernels, threads, data frames and estimator conventions."""
