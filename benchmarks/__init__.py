"""python -m benchmarks [manuals] [hosts] [queue] [scale]. docs/performance.md has the method."""
