# The PostgreSQL clients of the tests. scripts/peers_setup.sh installs them.
name: upwell-clients
channels:
  - conda-forge
dependencies:
  - python=3.12.15  # as in ../environment.yml, because the tests import these packages
  - postgresql=18.6  # for psql
  - psycopg=3.3.3
  - sqlalchemy=2.1.4
