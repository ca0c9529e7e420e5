package io.rankwire.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.Main;
import io.rankwire.internal.config.Setting;
import io.rankwire.testing.Page;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** A reader can get from the README to every page, option and flag. */
@Tag("unit")
class ReferenceTest {
    private static final Page README = new Page("README.md");
    private static final Page REFERENCE = new Page("docs/reference.md");

    @Test
    void theOptionsAreExactlyTheSettings() {
        assertThat(matches("(?m)^\\| (`[a-z]\\w+` \\| `[A-Z_]+`) \\|", REFERENCE.text()))
                .containsExactlyInAnyOrderElementsOf(Stream.of(Setting.values())
                        .map(setting -> "`" + setting.option() + "` | `" + setting.variable() + "`")
                        .toList());
    }

    @Test
    void everyFlagIsInItsCommandsRowOrInASectionThatTheRowLinksTo() {
        assertThat(undocumentedFlags(new CommandLine(Main.class))).isEmpty();
    }

    @Test
    void theReadmeLinksToEveryPage() throws IOException {
        assertThat(Stream.concat(Stream.of(README), links(README.text()).map(README::follow)))
                .containsAll(Page.all());
    }

    @Test
    void everyLinkLeadsToAFileOrASection() throws IOException {
        assertThat(Page.all().stream()
                        .flatMap(page -> links(page.text())
                                .filter(link -> !Files.exists(page.follow(link).file())
                                        || (link.contains("#")
                                                && section(page, link).isEmpty()))
                                .map(link -> page.name() + " -> " + link)))
                .isEmpty();
    }

    private static List<String> undocumentedFlags(CommandLine command) {
        CommandSpec spec = command.getCommandSpec();
        List<String> rows = matches("(?m)^\\| `" + spec.qualifiedName() + "` \\|(.*)", REFERENCE.text());
        assertThat(rows).as("the row of " + spec.qualifiedName()).hasSize(1);
        String text = rows.getFirst()
                + links(rows.getFirst()).map(link -> section(REFERENCE, link)).collect(Collectors.joining());
        List<String> mentioned = matches("`(-[\\w-]+)", text);
        List<String> missing = new ArrayList<>();
        for (OptionSpec flag : spec.options()) {
            if (!flag.inherited() && Stream.of(flag.names()).noneMatch(mentioned::contains)) {
                missing.add(spec.qualifiedName() + " " + flag.longestName());
            }
        }
        command.getSubcommands().values().forEach(sub -> missing.addAll(undocumentedFlags(sub)));
        return missing;
    }

    /** Returns the text from the heading that a link names to the next one, or nothing if there is no such heading. */
    private static String section(Page from, String link) {
        return Stream.of(from.follow(link).text().split("(?m)^#+ "))
                .filter(section -> link.endsWith("#" + anchor(section.split("\n", 2)[0])))
                .collect(Collectors.joining());
    }

    private static String anchor(String heading) {
        return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
    }

    /** Leaves out those with a scheme. */
    private static Stream<String> links(String text) {
        return matches("]\\(([^:) ]+)\\)", text).stream();
    }

    private static List<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
