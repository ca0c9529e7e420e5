package io.rankwire.internal.config;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.Set;

/** This user's folder in {@code java.io.tmpdir} or {@code /dev/shm}, which the user's ranks on one host share. */
public record PrivateFolder(Path path, UserPrincipal user) {
    static final Set<PosixFilePermission> OWNER_ONLY = PosixFilePermissions.fromString("rwx------");

    /** In a container whose file system is read-only, only {@code /dev/shm} can be written. */
    public static PrivateFolder locate() throws IOException {
        try {
            return beside(Files.createTempFile("rankwire-", null).toAbsolutePath());
        } catch (IOException e) {
            try {
                return beside(Files.createTempFile(Path.of("/dev/shm"), "rankwire-", null));
            } catch (IOException second) {
                e.addSuppressed(second);
                throw e;
            }
        }
    }

    /** Learns the user from a new file, which it deletes, since a container's user may have no name. */
    private static PrivateFolder beside(Path probe) throws IOException {
        try {
            UserPrincipal user = Files.getOwner(probe);
            return new PrivateFolder(probe.resolveSibling("rankwire-jobs-" + user.getName()), user);
        } finally {
            Files.delete(probe);
        }
    }

    /** The name is easy to guess, so a folder that is there already must prove to be this user's alone. */
    public Path create() throws IOException {
        try {
            return Files.createDirectory(path, PosixFilePermissions.asFileAttribute(OWNER_ONLY));
        } catch (FileAlreadyExistsException e) {
            PosixFileAttributes found = Files.readAttributes(path, PosixFileAttributes.class, NOFOLLOW_LINKS);
            if (!found.isDirectory()
                    || !found.owner().equals(user)
                    || !found.permissions().equals(OWNER_ONLY)) {
                throw new IOException(path + " is not a folder that only " + user.getName() + " can use", e);
            }
            return path;
        }
    }
}
