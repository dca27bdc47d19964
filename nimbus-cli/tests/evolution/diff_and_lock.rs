use nimbus_core::__tooling::schema_of;
use nimbus_core::catalog::{Catalog, ConsumerEntry, EndpointEntry, MessageEntry};
use nimbus_core::{Reply, payload};
use serde_json::json;

use crate::Folder;

#[payload]
struct First {
    id: u32,
}

#[payload]
struct WithNote {
    id: u32,
    note: Option<String>,
}

#[payload]
struct WithTotal {
    id: u32,
    note: Option<String>,
    total: u64,
}

fn export<Body: Reply>() -> String {
    let charge = MessageEntry::command("Shop", "ChargePayment").with_schema(schema_of::<Body>());
    Catalog::new()
        .with_endpoint(EndpointEntry::new("ordering").producing(&charge))
        .with_consumer(ConsumerEntry::new("billing::charge", "billing").consuming(&charge))
        .with_message(charge)
        .to_json()
}

fn versions() -> Folder {
    let folder = Folder::new();
    folder.write("1.json", export::<First>());
    folder.write("2.json", export::<WithNote>());
    folder.write("3.json", export::<WithTotal>());
    folder
}

#[test]
fn diff_fails_only_on_a_breaking_change() {
    let folder = versions();
    folder.nb("diff 1.json 1.json").ends(0, "no changes");
    folder
        .nb("diff 1.json 2.json")
        .ends(0, "safe[optional-field-added]");
    folder
        .nb("diff 2.json 3.json")
        .ends(1, "deploy ordering, then billing");

    let found = folder
        .nb("diff 2.json 3.json --format json")
        .ends(1, "")
        .json();
    let finding = json!({
        "change": "required-field-added",
        "breaking": true,
        "message": "ChargePayment",
        "urn": "urn:message:Shop:ChargePayment",
        "part": "message",
        "path": "total",
        "summary": "was added, and is required",
        "effects": [{ "direction": "newReadsOld", "outcome": "fails", "readers": ["billing"], "writers": ["ordering"] }],
        "deployFirst": "senders",
    });
    assert_eq!(
        found,
        json!({ "findings": [finding], "deployment": [["ordering"], ["billing"]], "unchecked": [] })
    );
}

#[test]
fn explain_knows_the_ids_that_diff_shows() {
    Folder::new()
        .nb("explain required-field-added")
        .ends(0, "make it an `Option`");
}

#[test]
fn diff_names_the_file_that_it_cannot_read() {
    let folder = versions();
    let clean = export::<First>();
    folder.write("cut.json", &clean[..clean.len() / 2]);
    folder.write("foreign.json", "{}");
    folder.write(
        "newer.json",
        clean.replacen("\"version\": 1", "\"version\": 9", 1),
    );
    folder
        .nb("diff missing.json 1.json")
        .ends(2, "cannot read missing.json");
    folder
        .nb("diff 1.json cut.json")
        .ends(2, "cut.json: it is cut short");
    folder
        .nb("diff foreign.json 1.json")
        .ends(2, "foreign.json: it is not a Nimbus catalog");
    folder
        .nb("diff 1.json newer.json")
        .ends(2, "newer.json: it has format version 9");

    let redirected = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    folder.write(
        "utf-16.json",
        redirected
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    folder.nb("diff 1.json utf-16.json").ends(0, "no changes");
}

#[test]
fn lock_records_safe_changes_and_breaking_ones_only_on_purpose() {
    let folder = versions();
    let on = |version: u8, command: &str| {
        folder.nb(&format!(
            "{command} --no-workspace --catalog {version}.json"
        ))
    };
    on(1, "lock --check").ends(1, "there is no nimbus.lock");
    assert!(!folder.path("nimbus.lock").exists());
    on(1, "lock").ends(0, "created nimbus.lock with 1 message");
    on(1, "lock").ends(0, "up to date");

    on(2, "lock --check").ends(1, "behind");
    on(2, "lock").ends(0, "updated nimbus.lock");
    on(2, "lock --check").ends(0, "up to date");

    let before = folder.read("nimbus.lock");
    on(3, "lock").ends(1, "nb lock --accept-breaking");
    assert_eq!(
        on(3, "lock --format json").ends(1, "").json()["status"],
        "refused"
    );
    assert_eq!(folder.read("nimbus.lock"), before);

    on(3, "lock --accept-breaking").ends(0, "breaking[required-field-added]");
    on(3, "lock --check").ends(0, "up to date");
    assert!(
        folder
            .read("nimbus.lock")
            .contains("{\"name\": \"total\", \"type\": \"u64\"}\n")
    );
}

#[test]
fn a_lock_that_cannot_be_read_is_left_as_it_is() {
    let folder = versions();
    for (text, cause) in [
        (
            "{\"format\": \"nimbus-lock\", \"version\": 2}",
            "format version 2",
        ),
        ("{\"format\":", "cut short"),
    ] {
        folder.write("nimbus.lock", text);
        folder
            .nb("lock --accept-breaking --no-workspace --catalog 1.json")
            .ends(2, cause);
        assert_eq!(folder.read("nimbus.lock"), text);
    }
}

#[test]
fn a_failed_lock_writes_nothing() {
    let folder = versions();
    folder.write("empty.json", Catalog::new().to_json());
    folder
        .nb("lock --no-workspace --catalog missing.json")
        .ends(2, "missing.json");
    folder
        .nb("lock --no-workspace --catalog empty.json")
        .ends(2, "nothing to lock");
    assert!(!folder.path("nimbus.lock").exists());
}
