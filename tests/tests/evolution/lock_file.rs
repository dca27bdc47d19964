//! The lock's format, and files that are not a clean one.

use nimbus_core::__tooling::evolution::{Lock, View, check_lock};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::pair::{brief, catalog};

/// Written by the first release. It must open, and mean the same, for ever.
const VERSION_1: &str = include_str!("version-1.lock");

#[allow(dead_code)]
mod everything {
    use std::collections::{BTreeMap, BTreeSet};

    use nimbus_core::{command, event, payload};

    #[command(namespace = "Test")]
    pub struct Base {
        #[session_key]
        pub id: uuid::Uuid,
    }

    #[command(namespace = "Test", implements(Base), reply = Answer)]
    pub struct Ask {
        pub id: uuid::Uuid,
        #[serde(alias = "sum")]
        pub amount: rust_decimal::Decimal,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub pairs: Vec<(u8, char)>,
        pub counts: BTreeMap<Colour, std::num::NonZeroU32>,
        pub tags: BTreeSet<String>,
        pub corner: [f64; 2],
        pub host: std::net::Ipv4Addr,
        pub either: Either,
        #[serde(with = "crate::types::as_text")]
        pub custom: u32,
        #[serde(deserialize_with = "crate::types::as_text::deserialize")]
        pub half_custom: u32,
        #[serde(flatten)]
        pub pay: Pay,
    }

    #[event(namespace = "Test")]
    #[serde(deny_unknown_fields)]
    pub struct Answer {
        pub next: Option<Box<Answer>>,
    }

    #[payload]
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub enum Colour {
        Red = 1,
        #[serde(other)]
        Other = -1,
    }

    #[payload]
    #[serde(tag = "by")]
    pub enum Pay {
        Cash,
        Card { pan: String },
    }

    #[payload]
    #[serde(untagged)]
    pub enum Either {
        Number(i64),
        Outcome(Result<bool, String>),
    }
}

#[test]
fn version_1_still_describes_the_same_types() {
    let check = check_lock(
        &catalog(module_path!(), "everything"),
        VERSION_1.as_bytes(),
        View::Whole,
    )
    .unwrap();
    assert_eq!(
        (brief(&check.diff).len(), check.is_behind),
        (0, false),
        "{}\n{}",
        check.diff,
        check.updated.to_text()
    );
    assert_eq!(check.updated.to_text(), VERSION_1.replace("\r\n", "\n"));
    assert!(VERSION_1.contains("removedFields") && VERSION_1.contains("removedMessages"));
}

#[test]
fn a_bom_crlf_and_utf_16_read_like_a_clean_file() {
    let clean = Lock::from_bytes(VERSION_1.as_bytes()).unwrap().to_text();
    let windows = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [windows.as_bytes(), &little, &big] {
        assert_eq!(Lock::from_bytes(bytes).unwrap().to_text(), clean);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let conflict = VERSION_1.replacen("  \"about\"", "<<<<<<< HEAD\n  \"about\"", 1);
    let export = catalog(module_path!(), "everything").to_json();
    for (text, cause) in [
        (" \n", "it is empty"),
        (&VERSION_1[..VERSION_1.len() / 2], "it is cut short at line"),
        ("version = 4", "it is not valid JSON"),
        (&conflict, "merge conflict at line 4"),
        (&export, "it is not a Nimbus lock"),
        ("[]", "it is not a Nimbus lock"),
        (
            &VERSION_1.replace("\"version\": 1", "\"version\": 2"),
            "format version 2, and this release reads up to 1",
        ),
        (
            &VERSION_1.replace("\"topic\"", "\"subject\""),
            "missing field `topic`",
        ),
        (
            &VERSION_1.replace("\"uuid\"", "\"guid\""),
            "it is a damaged lock",
        ),
    ] {
        let error = Lock::from_bytes(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_lock_with_a_line_replaced_is_refused_or_compared(from: prop::sample::Index, to: prop::sample::Index) {
        let mut lines: Vec<_> = VERSION_1.lines().collect();
        let (from, to) = (from.index(lines.len()), to.index(lines.len()));
        lines[to] = lines[from];
        let catalog = catalog(module_path!(), "everything");
        if let Ok(check) = check_lock(&catalog, lines.join("\n").as_bytes(), View::Whole) {
            let accepted = check_lock(&catalog, check.updated.to_text().as_bytes(), View::Whole).unwrap();
            prop_assert_eq!(accepted.diff.findings, []);
        }
    }
}
