//! The generated code is compiled, reads the fixtures and writes them back.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use nimbus_core::Envelope;

use crate::{Folder, contracts, source};

#[track_caller]
fn succeed(folder: &Folder, command: &mut Command) {
    let run = folder.run(command.env("LC_ALL", "C.UTF-8").env("TZ", "Asia/Kathmandu"));
    assert_eq!(run.code, Some(0), "{}\n{}", run.stdout, run.stderr);
}

fn generate(command: &str) -> Folder {
    let folder = Folder::with_contracts();
    folder.on_catalog(command).ends(0, "written");
    folder.on_catalog("fixtures -o fixtures").ends(0, "written");
    folder
}

/// Each program writes a fixture back under its own name, and a copy for each base that holds what
/// that base's interface gives.
fn assert_rust_reads_equal_values(folder: &Folder, written: &str) {
    folder
        .on_catalog(&format!("verify {written}"))
        .ends(0, " 0 errors");
    for (name, text) in folder.files("fixtures") {
        let fixture = Envelope::from_slice(text.as_bytes()).unwrap();
        for (position, urn) in fixture.message_types().enumerate() {
            let text = folder.read(&format!("{written}/{position}-{name}"));
            let back = Envelope::from_slice(text.as_bytes()).unwrap();
            assert!(
                back.message_types()
                    .eq(fixture.message_types().skip(position)),
                "{text}"
            );
            let [sent, back] = [&fixture, &back].map(|each| contracts::read(each, urn).unwrap());
            assert!(
                sent == back,
                "{name} as {urn}:\n{sent}\ncame back as\n{back}"
            );
        }
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn csharp_reads_the_fixtures_and_rust_reads_equal_values() {
    let folder = generate("codegen csharp -o project/Contracts");
    for name in ["RoundTrip.csproj", "RoundTrip.cs", "nuget.config"] {
        std::fs::copy(
            source("csharp").join(name),
            folder.path("project").join(name),
        )
        .unwrap();
    }
    let faults = contracts::faults().map(|(urn, fault)| format!("{urn} {fault}\n"));
    folder.write("faults.txt", faults.concat());
    let dotnet = || {
        let mut command = Command::new(env::var_os("NIMBUS_DOTNET").unwrap_or("dotnet".into()));
        command.env("DOTNET_CLI_HOME", folder.path("home")).envs([
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"),
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
            ("DOTNET_NOLOGO", "1"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ]);
        command
    };
    let build = [
        "build",
        "project",
        "--disable-build-servers",
        "--output",
        "bin",
    ];
    succeed(
        &folder,
        dotnet()
            .args(build)
            .arg("-p:DefineConstants=MASSTRANSIT%3BMYSERVICEBUS"),
    );
    succeed(&folder, dotnet().args(["bin/RoundTrip.dll", "fixtures"]));
    assert_rust_reads_equal_values(&folder, "default-options");
    assert_rust_reads_equal_values(&folder, "web-options");

    // Without MassTransit it compiles too, and says what is then left out.
    let run = folder.run(dotnet().args(build).arg("--no-restore"));
    run.ends(0, "Renamed has a URN or topic of its own");
}

#[test]
#[ignore = "needs a JDK and Jackson"]
fn java_reads_the_fixtures_and_rust_reads_equal_values() {
    let folder = generate("codegen java -o src --package-prefix com.acme --myservicebus");
    let renamed = folder.read("src/com/acme/lab/names/Renamed.java");
    let annotations = "@MessageUrnName(value = \"urn:message:lab:renamed:v2\", useDefaultPrefix = false)\n\
                       @EntityName(\"lab-renamed\")\n";
    assert!(renamed.contains(annotations), "{renamed}");
    // Stand-ins with the signatures of MyServiceBus's annotations.
    let stand_ins = [
        ("EntityName", "String value();"),
        (
            "MessageUrnName",
            "String value(); boolean useDefaultPrefix() default true;",
        ),
    ]
    .map(|(name, members)| {
        let file = format!("{name}.java");
        folder.write(
            &file,
            format!("package com.myservicebus; public @interface {name} {{ {members} }}"),
        );
        file
    });
    let libraries =
        PathBuf::from(env::var_os("NIMBUS_JAVA_LIBS").unwrap_or("/usr/share/java".into()));
    let jars = ["core", "databind", "annotations"]
        .map(|name| libraries.join(format!("jackson-{name}.jar")));
    let class_path = env::join_paths(jars.into_iter().chain(["classes".into()])).unwrap();

    let mut javac = Command::new("javac");
    javac.args("--release 17 -encoding UTF-8 -Xlint:all,-path -Xdoclint:all,-missing -Werror -d classes -cp".split(' '));
    javac
        .arg(&class_path)
        .arg(source("java/RoundTrip.java"))
        .args(stand_ins);
    succeed(
        &folder,
        javac.args(folder.files("src").keys().map(|file| format!("src/{file}"))),
    );
    succeed(
        &folder,
        Command::new("java")
            .arg("-cp")
            .arg(&class_path)
            .args(["RoundTrip", "fixtures"]),
    );
    assert_rust_reads_equal_values(&folder, "written");
}
