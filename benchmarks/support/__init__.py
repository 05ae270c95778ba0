"""The inputs, baselines and measurements that the benchmarks share."""
