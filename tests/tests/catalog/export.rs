use nimbus_core::catalog::{Catalog, EndpointEntry, HostEntry, Location, ProgramEntry, ReplyEntry};
use serde_json::json;

use crate::{body, catalog, command, event, handler};

const VERSION_1: &str = include_str!("catalog-v1.json");

fn sample() -> Catalog {
    let id = || body(json!({ "orderId": { "type": "string" } }));
    let audited = event("Audited").with_schema(id());
    let mut charge = command("Charge")
        .implementing(&audited)
        .with_schema(id())
        .with_reply(ReplyEntry::new("Shop", "Receipt", id()))
        .at(Location::new("contracts", "contracts/src/lib.rs", 3));
    charge.session_key = Some("orderId".into());
    charge.description = "Takes the money, in €.".into();
    let mut sample = catalog(&[&charge, &audited])
        .with_consumer(handler("billing::charge", &charge).producing(&audited))
        .with_endpoint(EndpointEntry::external("erp").producing(&charge))
        .with_endpoint(EndpointEntry::new("billing"));
    sample.sort();
    sample
}

#[test]
fn version_1_still_opens_and_is_what_is_written() {
    assert_eq!(Catalog::from_json(VERSION_1.as_bytes()).unwrap(), sample());
    assert_eq!(sample().to_json(), VERSION_1.replace("\r\n", "\n"));
}

#[test]
fn programs_are_a_part_of_version_1() {
    let mut catalog = sample();
    let program = ProgramEntry::new("billing")
        .hosting(HostEntry::linking("billing", &catalog))
        .at(Location::new("billing", "billing/src/main.rs", 2));
    catalog.programs.push(program);
    let programs = r#""programs": [{
        "name": "billing",
        "hosts": [{ "endpoint": "billing", "shared": false, "handlers": [
            ["billing::charge", { "package": "billing", "file": "billing/src/lib.rs", "line": 7 }]
        ] }],
        "location": { "package": "billing", "file": "billing/src/main.rs", "line": 2 }
    }], "messages""#;
    let saved = VERSION_1.replacen("\"messages\"", programs, 1);
    assert_eq!(Catalog::from_json(saved.as_bytes()).unwrap(), catalog);
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert_eq!(json(&catalog.to_json()), json(&saved));
}

#[test]
fn the_bytes_do_not_depend_on_order_or_machine() {
    let export = |file: &str, reverse| {
        let mut catalog = sample();
        catalog.consumers[0].location.file = file.to_owned();
        if reverse {
            catalog.messages.reverse();
            catalog.endpoints.reverse();
        }
        catalog.to_json()
    };
    let json = export("/home/a/billing/lib.rs", false);
    assert_eq!(json, export(r"C:\b\billing\lib.rs", true));
    assert!(json.contains(r#""file": "billing/lib.rs""#));
}

#[test]
fn a_file_saved_another_way_reads_the_same() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let variants: [Vec<u8>; 5] = [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(VERSION_1, u16::to_le_bytes),
        utf16(VERSION_1, u16::to_be_bytes),
    ];
    for bytes in variants {
        assert_eq!(Catalog::from_json(&bytes).unwrap(), sample());
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let edited = |from, to| VERSION_1.replacen(from, to, 1).into_bytes();
    for (bytes, cause) in [
        (b" \n".to_vec(), "it is empty"),
        (VERSION_1.as_bytes()[..200].to_vec(), "cut short"),
        (b"[package]".to_vec(), "not valid JSON"),
        (
            br#"{"name": "left-pad", "version": "1.0"}"#.to_vec(),
            "not a Nimbus catalog",
        ),
        (b"[1]".to_vec(), "not a Nimbus catalog"),
        (br#"{"format": "nimbus-lock"}"#.to_vec(), "nb lock --check"),
        (b"{\n\"\xE9\"".to_vec(), "line 2 has an invalid byte"),
        (vec![0xFF, 0xFE, b'{'], "UTF-16 text that is damaged"),
        (
            edited("\"version\": 1", "\"version\": 2"),
            "format version 2",
        ),
        (edited("\"version\": 1", "\"version\": \"1\""), "damaged"),
        (
            edited("\"consumers\"", "\"handlers\""),
            "missing field `consumers`",
        ),
        (
            edited("\"command\"", "\"query\""),
            "unknown variant `query`",
        ),
    ] {
        let error = Catalog::from_json(&bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
