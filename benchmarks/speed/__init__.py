"""Every speed target, beside the textbook build in the same run: python -m benchmarks.speed"""
