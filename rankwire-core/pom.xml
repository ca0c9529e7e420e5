<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.rankwire</groupId>
    <artifactId>rankwire-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>rankwire-core</artifactId>
  <name>Rankwire core</name>
  <description>Tensors, process groups, transports and stores.</description>

  <properties>
    <rankwire.testJvms>2</rankwire.testJvms>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- Applies @NotInlined. -->
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.6.4</version>
        <executions>
          <execution>
            <phase>process-classes</phase>
            <goals>
              <goal>java</goal>
            </goals>
            <configuration>
              <mainClass>io.rankwire.internal.jit.Padding</mainClass>
              <arguments>
                <argument>${project.build.outputDirectory}</argument>
              </arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <excludes>
            <exclude>io/rankwire/internal/jit/Padding.class</exclude>
          </excludes>
        </configuration>
        <executions>
          <!-- The backends run the harness and the contract too. -->
          <execution>
            <goals>
              <goal>test-jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- ./build quick takes all but the slowest of these tests, in two JVMs, as many wait for a clock. -->
    <profile>
      <id>in-process</id>
      <activation>
        <property>
          <name>rankwire.test.inProcess</name>
        </property>
      </activation>
      <properties>
        <groups>!slow</groups>
      </properties>
    </profile>

    <!-- Otherwise they run as users' code does, with the JVM's default compilers and collector. -->
    <profile>
      <id>default-jvm</id>
      <activation>
        <property>
          <name>!rankwire.test.inProcess</name>
        </property>
      </activation>
      <properties>
        <rankwire.testJvmOptions />
      </properties>
    </profile>
  </profiles>
</project>
