//! Field-less enums and unit structs.

use std::collections::BTreeMap;

use nimbus_core::payload;

use crate::support::{assert_travels_as, assert_unreadable, assert_unwritable, read};

const BASE: isize = 10;

/// How far an order has come.
#[payload]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Rejected = -1,
    #[cfg(any())]
    Compiled = 3,
    /// Being packed.
    #[serde(alias = "Working")]
    InProgress = BASE * 2,
    #[cfg_attr(all(), serde(rename = "Sent"))]
    Shipped,
    #[serde(skip)]
    Internal,
}

#[payload(names)]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Carrier {
    RoyalMail = 1,
    #[serde(other)]
    Unknown,
}

#[test]
fn numbers_are_written_and_names_are_read_too() {
    assert_travels_as(
        vec![Stage::Rejected, Stage::InProgress, Stage::Shipped],
        "[-1,20,21]",
    );
    for name in ["InProgress", "inprogress", "IN_PROGRESS", "working", "20"] {
        assert_eq!(read::<Stage>(&format!("\"{name}\"")), Stage::InProgress);
    }
    assert_eq!(read::<Stage>("\"sent\""), Stage::Shipped);
}

#[test]
fn an_undefined_value_is_an_error_that_lists_the_defined_ones() {
    let known = "is not a value of Stage (Rejected = -1, InProgress = 20, Sent = 21)";
    for value in ["0", "22", "\"Internal\"", "\"Shipped\""] {
        assert_unreadable::<Vec<Stage>>(&format!("[{value}]"), "$[0]", &format!("{value} {known}"));
    }
    assert_unwritable(&vec![Stage::Internal], "$[0]", "skipped");
}

#[test]
fn the_option_writes_names_and_other_takes_the_rest() {
    assert_travels_as(Carrier::RoyalMail, "\"ROYAL_MAIL\"");
    let expected = [
        Carrier::RoyalMail,
        Carrier::RoyalMail,
        Carrier::Unknown,
        Carrier::Unknown,
    ];
    assert_eq!(
        read::<Vec<Carrier>>(r#"[1,"RoyalMail",99,"Dhl"]"#),
        expected
    );
    assert_unreadable::<Carrier>("true", "$", "a number or a name of Carrier");
}

#[test]
fn as_map_keys_and_under_flatten() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Inner {
        stage: Option<Stage>,
        by_stage: BTreeMap<Stage, u8>,
        by_carrier: BTreeMap<Carrier, Option<u8>>,
    }
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
    }
    let outer = Outer {
        inner: Inner {
            stage: Some(Stage::Shipped),
            by_stage: [(Stage::Rejected, 1)].into(),
            by_carrier: [(Carrier::RoyalMail, None)].into(),
        },
    };
    let by_name = r#"{"stage":"Sent","byStage":{"rejected":1},"byCarrier":{"1":null}}"#;
    assert_eq!(read::<Outer>(by_name), outer);
    assert_travels_as(
        outer,
        r#"{"stage":21,"byStage":{"-1":1},"byCarrier":{"ROYAL_MAIL":null}}"#,
    );
    assert_unreadable::<Outer>(
        r#"{"stage":5,"byStage":{},"byCarrier":{}}"#,
        "$.stage",
        "5 is not",
    );
    assert_unreadable::<Outer>(
        r#"{"byStage":{"5":1},"byCarrier":{}}"#,
        "$.byStage.5",
        "is not",
    );
}

#[test]
fn the_widest_discriminants() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[repr(u64)]
    enum Mask {
        All = u64::MAX,
    }
    assert_travels_as(Mask::All, "18446744073709551615");
}

#[test]
fn a_form_that_the_user_chose_wins() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(tag = "state")]
    enum Door {
        Open,
    }
    assert_travels_as(Door::Open, r#"{"state":"Open"}"#);
}

#[test]
fn a_unit_struct_is_an_empty_object() {
    #[payload]
    #[derive(Debug, PartialEq)]
    struct Ping;

    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Strict;

    assert_travels_as(Ping, "{}");
    assert_eq!(read::<Ping>(r#"{"added":[1]}"#), Ping);
    assert_unreadable::<Strict>(r#"{"added":[1]}"#, "$.added", "unknown field");
    assert_unreadable::<Ping>("1", "$", "expected an object");
}

#[test]
#[deny(deprecated)]
fn a_deprecated_variant_still_travels_and_warns_nobody() {
    #[payload]
    #[derive(Debug, PartialEq)]
    enum Plan {
        #[deprecated]
        Legacy,
    }
    assert_eq!(format!("{:?}", read::<Plan>("0")), "Legacy");
}

#[test]
fn plain_serde_json_uses_the_same_forms() {
    assert_eq!(serde_json::to_string(&Stage::Shipped).unwrap(), "21");
    let stages: Vec<Stage> = serde_json::from_str(r#"[21,"rejected"]"#).unwrap();
    assert_eq!(stages, [Stage::Shipped, Stage::Rejected]);
}
