# Apart from ../environment.yml, because a current LLVM and libduckdb do not resolve together.
name: upwell-fuzz
channels:
  - conda-forge
dependencies:
  - clang-22=22.1.0
  - compiler-rt22=22.1.0  # libFuzzer and the sanitizers' runtimes
  - llvm-tools-22=22.1.0  # llvm-symbolizer, for the stacks in reports
