use std::process::Stdio;

use nimbus_core::catalog::{Catalog, MessageEntry};
use nimbus_tests::fixture::{Fixture, Run};

use crate::{Folder, SCRATCH, nb};

fn unconsumed_command() -> Catalog {
    Catalog::new().with_message(MessageEntry::command("Shop", "Charge"))
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_spoils_no_export() {
    let json = unconsumed_command().to_json();
    let folder = Folder::with(&unconsumed_command());
    folder.write("cut.json", &json[..json.len() / 2]);
    folder.write("foreign.json", "{}");
    folder.write(
        "newer.json",
        json.replace("\"version\": 1", "\"version\": 7"),
    );
    for (file, cause) in [
        ("missing.json", "os error 2"),
        ("cut.json", "it is cut short"),
        ("foreign.json", "it is not a Nimbus catalog"),
        ("newer.json", "it has format version 7"),
    ] {
        for command in ["check", "list", "graph", "export -o c.json"] {
            let run = folder.nb(&format!("{command} --catalog {file}"));
            run.exits(2)
                .says(&format!("cannot read {file}: "))
                .says(cause);
        }
    }
    assert_eq!(folder.read("c.json"), json);
    folder
        .nb("export --catalog c.json -o c.json/inside")
        .exits(2)
        .says("cannot write");
}

#[test]
fn a_powershell_redirect_reads_like_a_clean_file() {
    let folder = Folder::with(&unconsumed_command());
    let clean = folder.nb("check --catalog c.json").exits(1).stdout;
    let text = format!("\u{feff}{}", folder.read("c.json").replace('\n', "\r\n"));
    folder.write(
        "c.json",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(folder.nb("check --catalog c.json").exits(1).stdout, clean);
}

#[test]
fn files_of_one_name_are_told_apart() {
    let folder = Folder::with(&Catalog::new());
    folder.write("a/c.json", unconsumed_command().to_json());
    let mut other = unconsumed_command();
    other.messages[0].rust_type = "Other".into();
    folder.write("b/c.json", other.to_json());
    let mut command = folder.command("export --catalog a/c.json --catalog");
    let run = Run::of(command.arg(folder.0.path().join("b/c.json")));
    run.exits(0)
        .says("\"origin\": \"a/c.json\"")
        .says("\"origin\": \"b/c.json\"");
}

#[test]
fn nothing_to_check_is_never_a_pass() {
    let folder = Folder::with(&Catalog::new());
    folder.nb("check").exits(2).says("there is no Cargo.toml");
    folder
        .nb("check --manifest-path gone/Cargo.toml")
        .exits(2)
        .says("does not exist");
    folder
        .nb("check --catalog c.json")
        .exits(1)
        .says("error[empty-catalog]");
    folder
        .nb("check --catalog c.json --deny vage")
        .exits(2)
        .says("`vage` is not advice");

    let fixture = Fixture::new(SCRATCH, "nb-plain");
    fixture.package("plain", "");
    fixture.write("crates/plain/src/lib.rs", "");
    nb(&fixture, "export")
        .exits(2)
        .says("depends on nimbus-core");
}

#[test]
fn a_workspace_that_does_not_compile_shows_the_compilers_error() {
    let fixture = Fixture::shop(SCRATCH, "nb-broken");
    fixture.write("crates/billing/src/lib.rs", "pub fn f() -> u8 { missing }");
    nb(&fixture, "export -o out.json")
        .exits(2)
        .says("cannot find value `missing`")
        .says("the workspace does not build");
    assert!(!fixture.root.join("out.json").exists());
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_standard_error() {
    let folder = Folder::with(&unconsumed_command());
    for (arguments, code) in [
        ("check --catalog c.json", 1),
        ("explain", 0),
        ("completions zsh", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(folder.command(arguments).stdout(Stdio::from(writer)));
        assert_eq!(run.exits(code).stderr, "");
    }
}
