# Everything that Upwell is built and tested with. `./dev` installs it.
name: upwell
channels:
  - conda-forge
dependencies:
  - gxx_linux-64=14.4.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - libduckdb=1.5.1
  - croaring=4.7.0
  - nlohmann_json=3.12.0
  - xxhash=0.8.3
  - zlib=1.3.2
  - zstd=1.5.7
  - snappy=1.2.2
  - libcurl=8.23.0
  - openssl=3.6.5
  - cpp-httplib=0.43.2
  - aws-sdk-cpp=1.11.833
  - fmt=12.2.0
  - libboost-headers=1.91.0
  - cli11=2.7.2
  - libedit=3.1.20260512
  - nanobind=2.12.0
  - gtest=1.17.0
  - python=3.12.15
  - pip=26.2.1
  - python-duckdb=1.5.1
  - deltalake=1.5.0
  - pyarrow=25.0.0
  - pandas=3.0.6
  - pytz=2026.5
  - pexpect=4.9.0
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - ruff=0.16.9
  - mypy=1.20.0
