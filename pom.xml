<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.rankwire</groupId>
  <artifactId>rankwire-parent</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <name>Rankwire</name>
  <description>torch.distributed for the JVM: ranks pass tensors over shared memory and TCP.</description>

  <modules>
    <module>rankwire-core</module>
    <module>rankwire-gloo</module>
    <module>rankwire-cuda</module>
    <module>rankwire-python</module>
    <module>rankwire-spark</module>
    <module>rankwire-djl</module>
    <module>rankwire-cli</module>
    <module>rankwire-dist</module>
  </modules>

  <properties>
    <maven.compiler.release>25</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <!-- ./rankwire builds in a folder of its own, so that it neither races with a full build nor feeds it. -->
    <rankwire.buildFolder>target</rankwire.buildFolder>
    <!-- A module whose tests often wait, and bear being slowed down, runs two classes at a time. -->
    <rankwire.testJvms>1</rankwire.testJvms>
    <!-- Most test JVMs are short-lived or wait for other processes, and would not repay the optimizing compiler. -->
    <rankwire.testJvmOptions>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</rankwire.testJvmOptions>
    <errorprone.version>2.53.0</errorprone.version>
    <nullaway.version>0.14.4</nullaway.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>6.1.3</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>com.tngtech.archunit</groupId>
        <artifactId>archunit</artifactId>
        <version>1.5.1</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <!-- Annotations only, and not needed to run. A module that requires io.rankwire needs them to compile. -->
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.7</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${project.basedir}/${rankwire.buildFolder}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-clean-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
        <configuration>
          <compilerArgs>
            <!-- Linking each concatenation at run time would generate classes while a rank starts. -->
            <arg>-XDstringConcat=inline</arg>
          </compilerArgs>
        </configuration>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <useModulePath>false</useModulePath>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.5.1</version>
        <configuration>
          <!-- A test jar, if only an empty one, must exist for the modules that name it, even when tests are skipped. -->
          <skip>false</skip>
          <archive>
            <manifest>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <version>3.2.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
        <configuration>
          <forkCount>${rankwire.testJvms}</forkCount>
          <useModulePath>false</useModulePath>
          <argLine>--enable-native-access=ALL-UNNAMED ${rankwire.testJvmOptions}</argLine>
          <!-- Ranks keep their token in the home folder, and the tests must not touch the developer's. -->
          <environmentVariables>
            <HOME>${project.build.directory}</HOME>
            <JAVA_HOME>${java.home}</JAVA_HOME>
          </environmentVariables>
          <systemPropertyVariables>
            <rankwire.checkout>${maven.multiModuleProjectDirectory}</rankwire.checkout>
            <rankwire.realHome>${env.HOME}</rankwire.realHome>
          </systemPropertyVariables>
          <trimStackTrace>false</trimStackTrace>
          <properties>
            <configurationParameters>
              junit.jupiter.execution.timeout.default = 120 s
              junit.jupiter.execution.timeout.thread.mode.default = SEPARATE_THREAD
            </configurationParameters>
          </properties>
        </configuration>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <java>
            <palantirJavaFormat>
              <version>2.103.0</version>
            </palantirJavaFormat>
            <removeUnusedImports/>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- The formatter, the linters and the null checker. -Dquick leaves them out. -->
    <profile>
      <id>checks</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <!-- The linters run inside the compiler, which would skip classes that a -Dquick build left up to date. -->
          <plugin>
            <artifactId>maven-clean-plugin</artifactId>
            <executions>
              <execution>
                <id>drop-unchecked-classes</id>
                <phase>initialize</phase>
                <goals>
                  <goal>clean</goal>
                </goals>
                <configuration>
                  <excludeDefaultDirectories>true</excludeDefaultDirectories>
                  <filesets>
                    <fileset>
                      <directory>${project.build.outputDirectory}</directory>
                    </fileset>
                    <fileset>
                      <directory>${project.build.testOutputDirectory}</directory>
                    </fileset>
                  </filesets>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>-Xlint:all,-incubating</arg>
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>${errorprone.version}</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>${nullaway.version}</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xdoclint:all,-missing</arg>
                    <arg>-Xplugin:ErrorProne -Xep:NullAway:ERROR -XepOpt:NullAway:OnlyNullMarked=true -XepOpt:NullAway:JSpecifyMode=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne -Xep:NullAway:OFF -XepOpt:NullAway:OnlyNullMarked=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>verify</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- For ./build quick. The harness skips what needs another process, and modules run their tests tagged "unit". -->
    <profile>
      <id>in-process</id>
      <activation>
        <property>
          <name>rankwire.test.inProcess</name>
        </property>
      </activation>
      <properties>
        <groups>unit</groups>
      </properties>
    </profile>

    <!-- The runner and the libraries of the tests that scripts/check-gpu carries to a machine without Maven. -->
    <profile>
      <id>gpu-bundle</id>
      <dependencies>
        <dependency>
          <groupId>org.junit.platform</groupId>
          <artifactId>junit-platform-console</artifactId>
          <scope>test</scope>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-dependency-plugin</artifactId>
            <version>3.11.0</version>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>copy-dependencies</goal>
                </goals>
                <configuration>
                  <!-- It is large, and AssertJ needs it only for soft assertions. -->
                  <excludeArtifactIds>byte-buddy</excludeArtifactIds>
                  <outputDirectory>${project.basedir}/target/gpu-bundle/tests/lib</outputDirectory>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- Jars of sources and Javadoc. ./build install turns it on. -->
    <profile>
      <id>release</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <version>3.4.0</version>
            <executions>
              <execution>
                <goals>
                  <goal>jar-no-fork</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <version>3.12.0</version>
            <configuration>
              <quiet>true</quiet>
              <doclint>all,-missing</doclint>
              <detectOfflineLinks>false</detectOfflineLinks>
              <excludePackageNames>*.internal:*.internal.*</excludePackageNames>
              <additionalJOption>-J-XX:TieredStopAtLevel=1</additionalJOption>
            </configuration>
            <executions>
              <execution>
                <goals>
                  <goal>jar</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- Compares each jar's API with the jar of the same module in a folder. ./build api COMMIT turns it on. -->
    <profile>
      <id>api</id>
      <activation>
        <property>
          <name>rankwire.baseline</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>com.github.siom79.japicmp</groupId>
            <artifactId>japicmp-maven-plugin</artifactId>
            <version>0.27.0</version>
            <configuration>
              <oldVersion>
                <file>
                  <path>${rankwire.baseline}/${project.artifactId}.jar</path>
                </file>
              </oldVersion>
              <parameter>
                <onlyModified>true</onlyModified>
                <ignoreMissingOldVersion>true</ignoreMissingOldVersion>
                <breakBuildOnBinaryIncompatibleModifications>true</breakBuildOnBinaryIncompatibleModifications>
                <excludes>
                  <exclude>io.rankwire.internal</exclude>
                  <exclude>io.rankwire.*.internal</exclude>
                  <!-- This module exports nothing. -->
                  <exclude>io.rankwire.cuda</exclude>
                  <!-- These have lost their default bodies. Callers still link, and programs do not implement the interface. -->
                  <exclude>io.rankwire.ProcessGroup#allGatherBytes(byte[])</exclude>
                  <exclude>io.rankwire.ProcessGroup#allGatherStrings(java.lang.String)</exclude>
                  <exclude>io.rankwire.ProcessGroup#broadcastBytes(byte[],int)</exclude>
                  <exclude>io.rankwire.ProcessGroup#broadcastString(java.lang.String,int)</exclude>
                  <exclude>io.rankwire.ProcessGroup#recvString(int,int)</exclude>
                  <exclude>io.rankwire.ProcessGroup#sendString(java.lang.String,int,int)</exclude>
                </excludes>
              </parameter>
            </configuration>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>cmp</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
