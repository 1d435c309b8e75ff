# Builds the Feldera peer of ./dev bench where there is no cargo.
name: upwell-bench-rust
channels:
  - conda-forge
dependencies:
  - rust=1.95.0
