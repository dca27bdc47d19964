//! The sender and the receiver draw the line in the same place.

use nimbus_core::__tooling::envelope::{Draft, encode_body};
use nimbus_core::{Envelope, Limits, ReadError, WriteError, payload};
use serde_json::{Value, json};

use crate::support::{assert_unreadable, open, read, try_read};

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!([inner]))
}

fn brackets(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

#[test]
fn size() {
    assert_eq!(Limits::default().max_bytes, 4 * 1024 * 1024);
    let bytes = Draft::default().write(b"{}", &Limits::default()).unwrap();
    let (size, limit) = (bytes.len(), bytes.len() - 1);
    let [enough, short] = [size, limit].map(|max| Limits::default().with_max_bytes(max));
    assert!(Draft::default().write(b"{}", &enough).is_ok());
    assert!(Envelope::from_bytes(bytes.clone(), &enough).is_ok());
    assert_eq!(
        Draft::default().write(b"{}", &short),
        Err(WriteError::TooLarge { size, limit })
    );
    assert_eq!(
        Envelope::from_bytes(bytes, &short).unwrap_err(),
        ReadError::TooLarge { size, limit }
    );

    let body = "x".repeat(size);
    assert_eq!(
        encode_body(&body, &short),
        Err(WriteError::TooLarge {
            size: size + 2,
            limit
        })
    );
    assert!(matches!(
        try_read::<String>(&"1".repeat(4 << 20)),
        Err(ReadError::TooLarge { .. })
    ));
}

#[test]
fn depth_of_a_body() {
    let limits = Limits::default();
    let deepest = encode_body(&nested(63), &limits).unwrap();
    let envelope =
        Envelope::from_bytes(Draft::default().write(&deepest, &limits).unwrap(), &limits);
    assert_eq!(envelope.unwrap().message::<Value>().unwrap(), nested(63));
    assert_eq!(
        encode_body(&nested(64), &limits),
        Err(WriteError::TooDeep { limit: 64 })
    );
    assert_eq!(
        try_read::<Value>(&brackets(64)),
        Err(ReadError::TooDeep { limit: 64 })
    );
}

#[test]
fn depth_of_a_header() {
    let write = |levels| {
        let headers = json!({ "h": nested(levels) });
        let draft = Draft {
            headers: headers.as_object(),
            ..Draft::default()
        };
        draft.write(b"{}", &Limits::default())
    };
    assert_eq!(
        Envelope::from_slice(&write(62).unwrap())
            .unwrap()
            .header("h"),
        Some(&nested(62))
    );
    assert_eq!(write(63), Err(WriteError::TooDeep { limit: 64 }));
}

#[test]
fn no_part_and_no_setting_lets_nesting_overflow_the_stack() {
    let deep = brackets(100_000);
    for part in ["unknown", "messageId", "messageType", "headers", "host"] {
        let text = format!(r#"{{"message":1,"{part}":{deep}}}"#);
        assert_eq!(
            open(&text).unwrap_err(),
            ReadError::TooDeep { limit: 64 },
            "{part}"
        );
        let unlimited =
            Envelope::from_bytes(text.into(), &Limits::default().with_max_depth(usize::MAX));
        assert_eq!(
            unlimited.unwrap_err(),
            ReadError::TooDeep { limit: 128 },
            "{part}"
        );
    }
}

#[test]
fn json_inside_a_string_is_never_parsed() {
    let body = r#"{"$serde_json::private::RawValue":"[[1]]"}"#;
    assert_unreadable::<Value>(body, r#"$["$serde_json::private::RawValue"]"#, "reserved");
}

#[test]
fn nested_untagged_enums_are_told_apart_without_trying_every_combination() {
    #[payload]
    #[derive(Debug, PartialEq)]
    #[serde(untagged)]
    enum Chain {
        Link { the_next: Option<Box<Chain>> },
        Twin { the_next: Box<Chain> },
    }
    // The keys need respelling, so both variants are weighed at each of the levels.
    let body = r#"{"TheNext":"#.repeat(62) + "null" + &"}".repeat(62);
    let (mut chain, mut length) = (read::<Chain>(&body), 1);
    while let Chain::Link {
        the_next: Some(next),
    } = chain
    {
        (chain, length) = (*next, length + 1);
    }
    assert_eq!(length, 62);
}
