# shellcheck shell=bash
# Starts the JVM of the rankwire command, for ./rankwire and for the package's bin/rankwire. Sticks to bash 3.2.

# Sets the array java to the command line of that JVM, with the class path $1.
choose_java() {
    # The launcher is short of work once the ranks run, so it is tuned to start fast and to leave the cores to them.
    java=("$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 -XX:-UsePerfData
        --enable-native-access=ALL-UNNAMED -Djava.io.tmpdir="${TMPDIR:-/tmp}" -cp "$1")
    # A JVM refuses two collectors, and the environment may name one for the ranks' sake.
    [[ "${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}" == *+Use*GC* ]] || java+=(-XX:+UseSerialGC)
    # The archive of loaded classes only saves time, so one that is missing or does not fit is no news.
    java+=('-Xlog:cds*=off' '-Xlog:aot*=off')
}

# Records in folder $1 the classes that a run loads, the compiler's among them, which shortens the launcher's start-up.
archive_classes() {
    local scratch
    rm -f "$1/classes.jsa"
    scratch=$(mktemp -d "$1/scratch.XXXXXX") || return 0
    echo 'void main() { IO.println("ready"); }' >"$scratch/Warmup.java"
    # With an empty environment, as the caller may be a rank of some job.
    if env -i PATH="$PATH" "${java[@]}" -XX:ArchiveClassesAtExit="$scratch/classes.jsa" io.rankwire.cli.Main \
        run "$scratch/Warmup.java" </dev/null && [[ -f $scratch/classes.jsa ]]; then
        mv -f "$scratch/classes.jsa" "$1"
    fi
    rm -rf "$scratch"
}

# Becomes the command, with the archive in folder $1 if there is one. The other arguments are the user's.
become_command() {
    [[ -f $1/classes.jsa ]] && java+=(-XX:SharedArchiveFile="$1/classes.jsa")
    shift
    exec "${java[@]}" io.rankwire.cli.Main "$@"
}
