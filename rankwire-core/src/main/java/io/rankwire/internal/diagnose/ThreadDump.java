package io.rankwire.internal.diagnose;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Searches a thread dump for virtual threads. The ranks of one JVM all ask at about the same time, so they share dumps. */
final class ThreadDump {
    private static final Pattern HEADING = Pattern.compile("#(\\d+) \"(.*)\" virtual \\w+ \\S+");
    private static final int MAX_FOUND = 3;
    private static final Set<Search> UNANSWERED = ConcurrentHashMap.newKeySet();

    record Entry(long id, String name, List<String> frames) {}

    private static final class Search {
        final Predicate<Entry> filter;
        final List<Entry> found = new ArrayList<>();

        Search(Predicate<Entry> filter) {
            this.filter = filter;
        }

        boolean wantsMore() {
            return found.size() < MAX_FOUND;
        }
    }

    private ThreadDump() {}

    /** Returns the first few virtual threads that pass a filter, from a dump that begins after this call does. */
    static List<Entry> find(Predicate<Entry> filter) throws IOException {
        Search search = new Search(filter);
        UNANSWERED.add(search);
        try {
            answerWithOthers(search);
            return search.found;
        } finally {
            UNANSWERED.remove(search);
        }
    }

    private static synchronized void answerWithOthers(Search own) throws IOException {
        if (!UNANSWERED.contains(own)) {
            return;
        }
        List<Search> searches = List.copyOf(UNANSWERED);
        Path dump =
                Files.createTempDirectory("rankwire-threads-").resolve("dump").toAbsolutePath();
        try {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
            read(dump, searches);
            searches.forEach(UNANSWERED::remove);
        } finally {
            Files.deleteIfExists(dump);
            Files.delete(Objects.requireNonNull(dump.getParent()));
        }
    }

    private static void read(Path dump, List<Search> searches) throws IOException {
        searches.forEach(search -> search.found.clear());
        try (BufferedReader lines = Files.newBufferedReader(dump, UTF_8)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                Matcher heading = HEADING.matcher(line);
                if (heading.matches()) {
                    List<String> frames =
                            lines.lines().takeWhile(frame -> !frame.isEmpty()).toList();
                    Entry thread = new Entry(Long.parseLong(heading.group(1)), heading.group(2), frames);
                    searches.stream()
                            .filter(search -> search.wantsMore() && search.filter.test(thread))
                            .forEach(search -> search.found.add(thread));
                    if (searches.stream().noneMatch(Search::wantsMore)) {
                        return;
                    }
                }
            }
        }
    }
}
