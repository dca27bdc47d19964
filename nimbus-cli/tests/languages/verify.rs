//! `nb verify`.

use std::collections::BTreeMap;

use nimbus_core::Envelope;
use serde_json::{json, value::RawValue};

use crate::{Folder, PAGE, contracts};

const CHARGE: &str = "urn:message:Lab.Billing:ChargePayment";
const GOOD: &str = r#"{"orderId": "Ä-1", "total": {"amount": 19.90, "currency": "EUR"}}"#;

fn envelope(urn: &str, body: &str) -> String {
    format!("{{\n\"messageType\": [\"{urn}\"],\n\"message\": {body}\n}}\n")
}

#[test]
fn every_mismatch_is_named_with_its_file_and_path() {
    let folder = Folder::with_contracts();
    folder.write("good.json", envelope(CHARGE, GOOD));
    let body = r#"{"orderId": 7, "total": {"amount": "1e-30"}, "notes": "urgent"}"#;
    folder.write("charge.json", envelope(CHARGE, body));

    let run = folder
        .on_catalog("verify good.json charge.json")
        .ends(1, "2 envelopes checked: 3 errors, 1 warning");
    assert!(PAGE.contains(&run.stdout), "{}", run.stdout);
    let report = folder.on_catalog("verify charge.json --format json").json();
    let missing = json!({ "severity": "error", "path": "$.message.total.currency", "reason": "this required field is missing" });
    assert_eq!(report["files"][0]["findings"][2], missing);
    assert_eq!(report["files"][0]["contracts"], json!([CHARGE]));
}

#[test]
fn what_is_read_but_suspect_fails_only_when_strict() {
    let folder = Folder::with_contracts();
    let changed = r#"{"orderId": "", "version": 1, "line": {"sku": ""}}"#;
    for (text, warning) in [
        (
            envelope(CHARGE, &GOOD.replacen('{', r#"{"a\nb": 1,"#, 1)),
            r#"$.message["a\nb"]: the contract has no such field"#,
        ),
        (
            envelope("URN:message:lab.orders:OrderChanged", changed),
            "Lab.Orders:Audited is not listed",
        ),
        (
            envelope(CHARGE, GOOD).replacen('{', r#"{"messageId": "order-42","#, 1),
            "$.messageId: \"order-42\" is not a GUID",
        ),
        (
            envelope(
                "urn:message:Lab.Types:Untyped",
                r#"{"secret": "a", "kind": "Point"}"#,
            ),
            "$.message.secret: not checked: the custom codec",
        ),
        (
            envelope("urn:message:Lab.Types:Untyped", r#"{"kind": "Star"}"#),
            "so it is read as `Unknown`",
        ),
    ] {
        folder.write("one.json", text);
        folder.on_catalog("verify one.json").ends(0, warning);
        folder
            .on_catalog("verify one.json --strict")
            .ends(1, "0 errors, 1 warning");
    }
}

#[test]
fn an_envelope_that_no_consumer_would_get_is_a_finding() {
    let folder = Folder::with_contracts();
    for (text, error) in [
        (
            envelope("urn:message:Lab:Other", "{}"),
            "the catalog has no contract urn:message:Lab:Other",
        ),
        (
            r#"{"message": {}}"#.to_owned(),
            "error at $.messageType: expected an array",
        ),
        (
            envelope(CHARGE, &("[".repeat(5000) + &"]".repeat(5000))),
            "nested deeper",
        ),
    ] {
        folder.write("one.json", text);
        folder.on_catalog("verify one.json").ends(1, error);
    }
}

#[test]
fn a_file_that_is_no_envelope_is_named_and_the_others_are_still_checked() {
    let folder = Folder::with_contracts();
    let good = envelope(CHARGE, GOOD);
    folder.write("good.json", &good);
    folder.write("cut.json", &good[..70]);
    std::fs::create_dir(folder.path("empty")).unwrap();

    let run = folder
        .on_catalog("verify cut.json good.json catalog.json")
        .ends(2, "cannot read cut.json: not valid JSON");
    assert!(
        run.stderr
            .contains("cannot read catalog.json: not a valid envelope"),
        "{run:?}"
    );
    assert!(
        run.stdout.contains("1 envelope checked: 0 errors"),
        "{run:?}"
    );
    folder
        .on_catalog("verify absent.json")
        .ends(2, "cannot read absent.json");
    folder
        .on_catalog("verify empty")
        .ends(2, "empty has no .json files");
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let folder = Folder::with_contracts();
    let text = envelope(CHARGE, &GOOD.replace("19.90", "\"Ä\""));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), windows.into_bytes(), utf16] {
        folder.write("one.json", bytes);
        let expected = "$.message.total.amount: expected a decimal of at most 28 digits, found \"Ä\"\n1 envelope";
        folder.on_catalog("verify one.json").ends(1, expected);
    }
}

const REPLACEMENTS: &str = r#"null true 0 -1 1 256 2.0 1e39 4294967296 18446744073709551616 "" "1" "ups" "cash"
    "\ud800" "2024-03-05" "2024-02-30T06:07:08+02:00" "06:07:08" "0A1B2C3D4E5F60718293A4B5C6D7E8F9" [] [1] {}"#;

/// `json` with one change each, anywhere within `depth` levels.
fn changed(json: &str, depth: usize) -> Vec<String> {
    let mut all: Vec<_> = REPLACEMENTS.split_whitespace().map(str::to_owned).collect();
    let parts: Vec<(String, &RawValue)> = match json.as_bytes()[0] {
        b'{' if depth > 0 => (serde_json::from_str::<BTreeMap<String, _>>(json)
            .unwrap()
            .into_iter())
        .map(|(key, value)| (format!("{}:", json!(key)), value))
        .collect(),
        b'[' if depth > 0 => (serde_json::from_str::<Vec<_>>(json).unwrap().into_iter())
            .map(|item| (String::new(), item))
            .collect(),
        _ => return all,
    };
    let (open, close) = (&json[..1], &json[json.len() - 1..]);
    for (position, (key, value)) in parts.iter().enumerate() {
        let mut ways: Vec<_> = changed(value.get(), depth - 1)
            .iter()
            .map(|new| format!("{key}{new}"))
            .collect();
        ways.extend([String::new(), format!("{key}{value},{key}{value}")]);
        if !key.is_empty() {
            let respelled = key.replace('e', "E_");
            ways.extend([
                format!("{respelled}{value}"),
                format!("{key}{value},\"further\":\"1\""),
            ]);
        }
        for way in ways {
            let mut texts: Vec<_> = parts
                .iter()
                .map(|(key, value)| format!("{key}{value}"))
                .collect();
            texts[position] = way;
            texts.retain(|text| !text.is_empty());
            all.push(format!("{open}{}{close}", texts.join(",")));
        }
    }
    all
}

#[test]
fn the_verdict_is_that_of_the_real_reader_on_thousands_of_damaged_fixtures() {
    let folder = Folder::with_contracts();
    folder.on_catalog("fixtures -o clean").ends(0, "written");
    folder.on_catalog("verify clean").ends(0, "0 errors");

    std::fs::create_dir(folder.path("damaged")).unwrap();
    let mut expected = Vec::new();
    for (name, text) in folder.files("clean") {
        // What a custom codec reads cannot be known, and the low values add no structure.
        if name.contains("Untyped")
            || name.contains(".sparse")
            || name.contains(".low") && !name.contains("Choices")
        {
            continue;
        }
        let clean = Envelope::from_slice(text.as_bytes()).unwrap();
        let urn = clean.message_types().next().unwrap();
        let mut bodies = changed(str::from_utf8(clean.body()).unwrap(), 3);
        bodies.retain(|body| body != "null");
        for body in bodies {
            let text = envelope(urn, &body);
            let read = contracts::read(&Envelope::from_slice(text.as_bytes()).unwrap(), urn);
            folder.write(&format!("damaged/{:05}.json", expected.len()), text);
            expected.push((body, read.err()));
        }
    }

    let report = folder.on_catalog("verify damaged --format json").json();
    let files = report["files"].as_array().unwrap();
    assert_eq!(files.len(), expected.len());
    let disagreements: Vec<_> = (files.iter().zip(&expected))
        .filter(|(file, (_, error))| {
            let mut findings = file["findings"].as_array().unwrap().iter();
            findings.any(|finding| finding["severity"] == "error") != error.is_some()
        })
        .map(|(file, (body, error))| {
            let body: String = body.split_whitespace().collect();
            format!("{body}\n  Rust: {error:?}\n  nb: {}", file["findings"])
        })
        .collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let refused = expected.iter().filter(|(_, error)| error.is_some()).count();
    println!(
        "{} envelopes, of which Rust refuses {refused}",
        expected.len()
    );
    assert!(refused > 1000 && expected.len() - refused > 1000);
}
