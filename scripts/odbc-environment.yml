# Apart from clients-environment.yml, because psqlODBC needs an older libpq than psycopg does.
name: upwell-odbc
channels:
  - conda-forge
dependencies:
  - python=3.12.15
  - psqlodbc=17_00_0002
  - pyodbc=5.3.0
