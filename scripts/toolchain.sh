# shellcheck shell=bash
# Finds the JDK and Maven for ./build, the rankwire command and .ci/run. Sticks to bash 3.2, which macOS ships.

REQUIRED_JAVA=25

# Sets jdk_version to the feature version of the JDK in folder $1. Reads a file, as starting a JVM would be slow.
read_jdk_version() {
    local line pattern='^JAVA_VERSION="([0-9]+)'
    [[ -x $1/bin/javac && -r $1/release ]] || return 1
    while IFS= read -r line || [[ -n $line ]]; do
        if [[ $line =~ $pattern ]]; then
            jdk_version=${BASH_REMATCH[1]}
            return 0
        fi
    done <"$1/release"
    return 1
}

# Exports JAVA_HOME as the first JDK 25 found, or failing that the first newer one.
# RANKWIRE_JDK_DIRS, a colon-separated list of folders that hold JDKs, replaces the usual install folders.
find_jdk() {
    local candidates=("${JAVA_HOME:-}") folders folder home javac newer=
    if javac=$(command -v javac) && javac=$(readlink -f "$javac"); then
        candidates+=("${javac%/bin/javac}")
    fi
    local usual=/usr/lib/jvm:/usr/lib64/jvm:/usr/java:/opt/java:/opt:/Library/Java/JavaVirtualMachines
    usual+=:/opt/homebrew/opt:/usr/local/opt:${HOME:-}/Library/Java/JavaVirtualMachines:${HOME:-}/.jdks
    usual+=:${SDKMAN_DIR:-${HOME:-}/.sdkman}/candidates/java
    IFS=: read -ra folders <<<"${RANKWIRE_JDK_DIRS:-$usual}"
    for folder in "${folders[@]}"; do
        # The layouts of a plain JDK, a macOS bundle, a Homebrew formula and a conda environment.
        candidates+=("$folder"/* "$folder"/*/Contents/Home "$folder"/*/libexec/openjdk.jdk/Contents/Home)
        candidates+=("$folder"/*/lib/jvm)
    done
    for home in "${candidates[@]}"; do
        if [[ -z $home ]] || ! read_jdk_version "$home"; then
            continue
        elif ((jdk_version == REQUIRED_JAVA)); then
            export JAVA_HOME=$home
            return 0
        elif ((jdk_version > REQUIRED_JAVA)); then
            newer=${newer:-$home}
        fi
    done
    [[ -n $newer ]] && export JAVA_HOME=$newer
}

require_jdk() {
    find_jdk && return
    cat >&2 <<END
rankwire: found no JDK $REQUIRED_JAVA in JAVA_HOME, on the PATH or in the usual install folders.
Set JAVA_HOME to one, or install one:
  Debian 13, Ubuntu   sudo apt install openjdk-$REQUIRED_JAVA-jdk-headless
  Fedora              sudo dnf install java-$REQUIRED_JAVA-openjdk-devel
  macOS               brew install openjdk@$REQUIRED_JAVA
  SDKMAN              sdk install java $REQUIRED_JAVA-tem
  conda               micromamba create -p ~/.jdks/conda-$REQUIRED_JAVA -c conda-forge openjdk=$REQUIRED_JAVA
END
    exit 1
}

require_maven() {
    command -v mvn >/dev/null && return
    cat >&2 <<END
rankwire: found no Maven (mvn) on the PATH. Install it:
  Debian, Ubuntu   sudo apt install maven
  Fedora           sudo dnf install maven
  macOS            brew install maven
  SDKMAN           sdk install maven
END
    exit 1
}
