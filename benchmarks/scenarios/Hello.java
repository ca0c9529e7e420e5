import io.rankwire.*;

/** The shortest job: start, barrier, exit. hello.c is the same in MPI. */
public class Hello {
    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            world.barrier();
        }
    }
}
