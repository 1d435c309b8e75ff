# Apart from ../environment.yml, because Upwell is built without Java.
name: upwell-spark
channels:
  - conda-forge
dependencies:
  - openjdk=21.0.10
  - maven=3.9.16  # fetches Delta's jars
