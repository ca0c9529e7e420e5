# shellcheck shell=bash
# Starts the JVM of the rankwire command, for ./rankwire and for the package's bin/rankwire. Sticks to bash 3.2.

# Sets the array java to the command line of that JVM, from the JDK in folder $1 and with the class path $2.
choose_java() {
    local tmp=${TMPDIR:-/tmp}
    [[ -d $tmp && -w $tmp ]] || tmp=/tmp
    # The launcher is short of work once the ranks run, so it is tuned to start fast and to leave the cores to them.
    java=("$1/bin/java" -XX:TieredStopAtLevel=1 -XX:-UsePerfData
        --enable-native-access=ALL-UNNAMED -Djava.io.tmpdir="$tmp" -cp "$2")
    # A JVM refuses two collectors, and the environment may name one for the ranks' sake.
    [[ "${JAVA_TOOL_OPTIONS:-} ${JDK_JAVA_OPTIONS:-} ${_JAVA_OPTIONS:-}" == *+Use*GC* ]] || java+=(-XX:+UseSerialGC)
}

# Records in folder $1 the start-up caches of the launcher and of the ranks. $2 is the command's jar.
# Each is renamed into place, so no JVM sees half of one.
record_caches() {
    local scratch
    scratch=$(mktemp -d "$1/scratch.XXXXXX") || return 0
    # One rank runs a source file, so that the launcher's cache holds the compiler.
    echo 'void main(String[] args) { io.rankwire.cli.rank.AotTraining.main(args); }' >"$scratch/Second.java"
    # With an empty environment, as the caller may be a rank of some job. The ranks get a CDS archive, which bears more
    # of the options that users add than an AOT cache does. A second job makes it, with a rank's own flags.
    local clean=(env -i PATH="$PATH" HOME="$scratch")
    # With profiles in its cache, the launcher would spend longer on compiling than on starting a short job.
    if "${clean[@]}" "${java[@]}" -XX:AOTCacheOutput="$scratch/launcher.aot" \
        -XX:+UnlockDiagnosticVMOptions -XX:-AOTRecordTraining io.rankwire.cli.Main run \
        -J-XX:DumpLoadedClassList="$scratch/classes" -cp "$2" io.rankwire.cli.rank.AotTraining \
        : -cp "$2" "$scratch/Second.java" </dev/null; then
        mv -f "$scratch/launcher.aot" "$1" || true
        "${clean[@]}" "${java[@]}" io.rankwire.cli.Main run -n 1 -J-Xshare:dump -J-XX:+AOTClassLinking \
            -J-XX:SharedClassListFile="$scratch/classes" -J-XX:SharedArchiveFile="$scratch/rank.jsa" \
            -cp "$2" io.rankwire.cli.rank.AotTraining </dev/null && mv -f "$scratch/rank.jsa" "$1" || true
    fi
    rm -rf "$scratch"
}

# Makes up for what a scheduler may leave a job without. The arguments are the user's.
mend_surroundings() {
    # A JVM would take a closed descriptor for a file of its own, and rank 0 would read that.
    [[ -e /dev/fd/0 ]] || exec </dev/null
    if [[ ! -e ${PWD:-} && ! -e $(pwd -P 2>/dev/null) ]]; then
        echo "rankwire: the current folder has been deleted, and Java cannot start without one; running in /" >&2
        cd / || exit
    fi
    # In the C locale, a JVM turns each byte of a path or an argument that is not ASCII into a question mark.
    if [[ "$* ${PWD:-} ${HOME:-} ${java[*]}" == *[![:ascii:]]* && $(locale charmap 2>/dev/null) == ANSI_X3.4-1968 ]]; then
        export LC_ALL=C.UTF-8
    fi
}

# Becomes the command, with the caches in folder $1 if there are any. The other arguments are the user's.
# The caller sees to it that they belong to these jars, as not every JDK checks that.
become_command() {
    # Some options, such as -Xshare, stop a JVM that is given a cache.
    if [[ -z ${JAVA_TOOL_OPTIONS:-}${JDK_JAVA_OPTIONS:-}${_JAVA_OPTIONS:-} ]]; then
        # A cache only saves time, so one that the JVM rejects is no news.
        [[ -f $1/launcher.aot ]] && java+=(-XX:AOTCache="$1/launcher.aot" '-Xlog:aot*=off' '-Xlog:cds*=off')
        [[ -f $1/rank.jsa ]] && java+=(-Drankwire.rankCache="$1/rank.jsa")
    fi
    shift
    mend_surroundings "$@"
    exec "${java[@]}" io.rankwire.cli.Main "$@"
}
