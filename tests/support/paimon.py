"""Paimon's Java writer. PaimonWriter.java has the commands."""

import subprocess
from pathlib import Path

from support.spark import JAVA_OPTIONS, spark_home


class JavaPaimon:
    def __init__(self, scratch, java_options=JAVA_OPTIONS):
        home = spark_home()
        jars = f"{next(home.glob('jars/paimon-*'))}:{home}/python/pyspark/jars/*"
        source = Path(__file__).with_name("PaimonWriter.java")
        self._log = scratch / "paimon.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [home / "java" / "bin" / "java", *java_options.split(), "-cp", jars, source, scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env={"LC_ALL": "C.UTF-8"},
            )

    def close(self):
        self._process.kill()
        self._process.communicate()

    def run(self, folder, command, *numbers):
        print(folder, command, *numbers, sep="\t", file=self._process.stdin, flush=True)
        assert "done\n" in self._process.stdout, self._log.read_text()
