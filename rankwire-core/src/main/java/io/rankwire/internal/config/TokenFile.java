package io.rankwire.internal.config;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A file that holds a user's token, and that nobody else may read. */
public record TokenFile(Path path) {
    private static final String NAME = "token";
    private static final int MAX_BYTES = 64 << 10;

    /** Returns {@code ~/.rankwire/token}. As in a shell, {@code HOME} comes before the account's folder. */
    public static TokenFile inHome(Map<String, String> environment) {
        String home = new Variables(environment).text("HOME");
        return new TokenFile(
                Path.of(Objects.requireNonNullElse(home, System.getProperty("user.home")), ".rankwire", NAME));
    }

    /** Returns the file that stands in on this host for a home that cannot be written. */
    static TokenFile inPrivateFolder() throws IOException {
        return new TokenFile(PrivateFolder.locate().create().resolve(NAME));
    }

    /** Returns the files from which a rank with this environment may have its token. Creates none. */
    public static List<TokenFile> existing(Map<String, String> environment) {
        List<TokenFile> files = new ArrayList<>(List.of(inHome(environment)));
        try {
            files.add(new TokenFile(PrivateFolder.locate().path().resolve(NAME)));
        } catch (IOException noTemporaryFolder) {
            // Then no rank has made a token there.
        }
        return files.stream().filter(TokenFile::exists).toList();
    }

    public boolean exists() {
        return Files.exists(path, NOFOLLOW_LINKS);
    }

    /**
     * Makes the file with a random token, unless it is there. A whole draft is linked into place, so of the ranks that
     * race on a shared file system one wins, and none reads half a token.
     */
    void create() throws IOException {
        if (exists()) {
            return;
        }
        // Java's home for an account that it cannot look up is "?".
        if (!path.isAbsolute()) {
            throw new IOException("the home folder is unknown");
        }
        try {
            Files.createDirectory(path.getParent(), PosixFilePermissions.asFileAttribute(PrivateFolder.OWNER_ONLY));
        } catch (FileAlreadyExistsException madeByAnotherRank) {
            // The file's own permissions protect it.
        }
        Path draft = Files.createTempFile(path.getParent(), NAME, ".draft");
        try {
            if (!PrivateFolder.OWNER_ONLY.containsAll(Files.getPosixFilePermissions(draft))) {
                throw new IOException("its file system cannot keep a file from other users");
            }
            Files.writeString(draft, JobToken.random() + "\n", StandardOpenOption.WRITE, StandardOpenOption.SYNC);
            Files.createLink(path, draft);
        } catch (FileAlreadyExistsException madeByAnotherRank) {
            // Theirs counts.
        } finally {
            Files.delete(draft);
        }
    }

    /**
     * Returns the token.
     *
     * @throws Failure if the file holds none, or others may know it
     */
    public String read() {
        try {
            PosixFileAttributes found = Files.readAttributes(path, PosixFileAttributes.class);
            if (!found.isRegularFile() || found.size() > MAX_BYTES) {
                throw unfit("is not a short text file");
            }
            if (!PrivateFolder.OWNER_ONLY.containsAll(found.permissions())) {
                throw new Failure("the token file " + path + " is open to other users ("
                        + PosixFilePermissions.toString(found.permissions()) + "); run `chmod 600 " + path
                        + "`, or delete it to get a new one if they may have read it");
            }
            // Root can read a file that somebody else has left in a common folder.
            if (!found.owner().equals(Files.getOwner(path.resolveSibling("..").normalize()))
                    && !found.owner().equals(PrivateFolder.locate().user())) {
                throw unfit("belongs to another user, " + found.owner().getName());
            }
            String token = JobToken.trim(Files.readString(path));
            if (token.isEmpty() || token.contains("\0")) {
                throw unfit(token.isEmpty() ? "is empty" : "is not UTF-8 text");
            }
            return token;
        } catch (CharacterCodingException e) {
            throw unfit("is not UTF-8 text");
        } catch (IOException e) {
            throw unfit("cannot be read (" + e + ")");
        }
    }

    private Failure unfit(String problem) {
        return new Failure(
                "the token file " + path + " " + problem + "; delete it to get a new one, or set RANKWIRE_TOKEN");
    }
}
