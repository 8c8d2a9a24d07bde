"""Train and measure snapshot classifiers. Only the workers need PyTorch and Ray."""
