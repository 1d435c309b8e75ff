# Apart from ../environment.yml, because a current LLVM and libduckdb do not resolve together.
name: upwell-lint
channels:
  - conda-forge
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0  # for the compiler headers that clang-tidy reads
