"""What every learner shares: compiled kernels, threads, validation, folds and paths."""
