# Java and jars from Maven, for the scripts that source this after setup.sh. They hold $tools/spark.lock meanwhile.
# shellcheck shell=bash

java_environment=$tools/java

install_java() {
    install_environment "$root/scripts/spark-environment.yml" "$java_environment"
}

# fetch_jar ARTIFACT SHA256 FOLDER
fetch_jar() {
    local store name=${1#*:} trust=
    # conda-forge's Java does not know the certificates that were added to this system, as for a proxy.
    for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
        if [ -f $store ]; then trust=-Djavax.net.ssl.trustStore=$store; fi
    done
    JAVA_HOME=$java_environment/lib/jvm MAVEN_OPTS="$trust ${MAVEN_OPTS:-}" "$java_environment/bin/mvn" \
        --batch-mode --quiet -Dmaven.repo.local="$tools/maven" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
        -Dartifact="$1" -DoutputDirectory="$3"
    sha256sum --check --quiet <<<"$2  $3/${name/:/-}.jar"
}
