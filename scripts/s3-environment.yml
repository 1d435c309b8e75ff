# The S3 server of the tests. scripts/peers_setup.sh installs it.
name: upwell-s3
channels:
  - conda-forge
dependencies:
  - minio-server=2025.01.20.14.49.07
