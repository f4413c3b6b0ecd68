from .benchmark import Benchmark
from .running import bench

__all__ = ["Benchmark", "bench"]
