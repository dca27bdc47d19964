//! The envelope around the body.

use std::collections::HashSet;
use std::time::{Duration, UNIX_EPOCH};

use nimbus_core::__tooling::envelope::{Draft, canonical_key, format_time, new_id, session_key};
use nimbus_core::{Envelope, Host, Limits};
use serde_json::json;
use uuid::Uuid;

use crate::support::{json, load, open};

const GUID: &str = "aaaaaaaa-0000-0000-0000-00000000000b";

fn written(draft: Draft<'_>) -> String {
    String::from_utf8(draft.write(b"{}", &Limits::default()).unwrap().into()).unwrap()
}

#[test]
fn it_can_cross_threads() {
    fn shareable<T: Send + Sync + Clone>() {}
    shareable::<Envelope>();
}

#[test]
fn keys_match_in_any_spelling_but_only_once() {
    let envelope =
        open(r#"{"MESSAGE":1,"message_id":"a","CorrelationID":7,"message-type":"urn:x"}"#).unwrap();
    assert_eq!(
        (envelope.message_id(), envelope.correlation_id()),
        (Some("a"), Some("7"))
    );
    assert!(envelope.message_types().eq(["urn:x"]));

    let error = open(r#"{"messageId":null,"message":1,"MessageID":"b"}"#).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`messageId` and `MessageID` are two spellings"),
        "{error}"
    );
}

#[test]
fn a_bad_optional_part_counts_as_absent() {
    let envelope = open(
        r#"{"message":{},"messageId":"","requestId":[1],"sourceAddress":{},"sentTime":"soon",
            "expirationTime":5,"headers":[1],"host":"h","messageType":[null,"urn:x",{}]}"#,
    );
    let envelope = envelope.unwrap();
    assert_eq!(
        [
            envelope.message_id(),
            envelope.request_id(),
            envelope.source_address()
        ],
        [None; 3]
    );
    assert_eq!(
        [envelope.sent_time(), envelope.expiration_time()],
        [None; 2]
    );
    assert!(envelope.headers().is_empty() && envelope.host().is_none());
    assert!(envelope.message_types().eq(["urn:x"]));
}

#[test]
fn one_odd_header_or_host_field_does_not_hide_the_others() {
    let text = r#"{"message":{},"headers":{"big":1e999,"Tenant":"a","tenant":"b"},
                   "host":{"ProcessId":"12","assembly":[],"machine_name":"m"}}"#;
    let envelope = open(text).unwrap();
    assert_eq!(envelope.header("BIG").unwrap(), "1e999");
    assert_eq!(
        [
            envelope.header("Tenant").unwrap(),
            envelope.header("tenant").unwrap()
        ],
        ["a", "b"]
    );
    let host = envelope.host().unwrap();
    assert_eq!(
        (host.process_id, host.assembly, host.machine_name),
        (Some(12), None, Some("m".into()))
    );
}

#[test]
fn every_unicode_encoding_gives_the_same_message() {
    let text = r#"{"messageId":"é😀","message":"日本"}"#;
    let marked = format!("\u{FEFF}{text}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let encodings: [Vec<u8>; 5] = [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
    ];
    for bytes in encodings {
        let envelope = Envelope::from_slice(&bytes).unwrap();
        assert_eq!(envelope.message_id(), Some("é😀"));
        assert_eq!(envelope.body(), "\"日本\"".as_bytes());
        assert_eq!(envelope.as_bytes(), bytes);
    }
}

#[test]
fn what_is_not_an_envelope_says_why() {
    let cases: [(&[u8], &str); 6] = [
        (b" ", "not valid JSON: it is empty"),
        (
            b"{\n\"message\":[1,",
            "not valid JSON: it is cut short at line 2, column 14",
        ),
        (
            b"{\"message\":1}x",
            "not valid JSON: unexpected 'x' at line 1, column 14",
        ),
        (
            b"{\"message\":\"\xE9\"}",
            "not valid JSON: the text is not UTF-8 at byte 12",
        ),
        (
            b"\xFF\xFE{",
            "not valid JSON: the text starts as UTF-16, but is not valid UTF-16",
        ),
        (b"[]", "not a valid envelope: it is not a JSON object"),
    ];
    for (bytes, reason) in cases {
        assert_eq!(Envelope::from_slice(bytes).unwrap_err().to_string(), reason);
    }
}

#[test]
fn what_is_absent_is_left_out_and_the_host_has_masstransits_fields() {
    let text = written(Draft {
        message_id: GUID,
        message_types: &["urn:message:A:B".into()],
        sent_time: Some(UNIX_EPOCH + Duration::from_millis(1500)),
        ..Draft::default()
    });
    let expected = json!({
        "messageId": GUID,
        "messageType": ["urn:message:A:B"],
        "message": {},
        "sentTime": "1970-01-01T00:00:01.5Z",
        "headers": {},
        "host": Host::current(),
    });
    assert_eq!(json(&text), expected);

    let theirs = &load("envelopes/publish-plain.json")["body"]["host"];
    for (key, value) in theirs.as_object().unwrap() {
        let ours = &expected["host"][key];
        assert_eq!(
            (ours.is_string(), ours.is_u64()),
            (value.is_string(), value.is_u64()),
            "{key}"
        );
    }
}

#[test]
fn the_session_key_and_trace_parent_replace_headers_of_their_names() {
    let headers = json!({ "nimbus-session-key": "old", "TraceParent": "old", "gone": null });
    let envelope = open(&written(Draft {
        headers: headers.as_object(),
        session_key: Some("a\"b"),
        trace_parent: Some("00-1"),
        ..Draft::default()
    }));
    let envelope = envelope.unwrap();
    let expected =
        json!({ "Nimbus-Session-Key": "a\"b", "traceparent": "00-1", "MT-Activity-Id": "00-1" });
    assert_eq!(Some(envelope.headers()), expected.as_object());
    assert_eq!(
        (envelope.session_header(), envelope.trace_parent()),
        (Some("a\"b"), Some("00-1"))
    );
    assert!(!envelope.has_other_headers());

    let foreign = open(r#"{"message":1,"headers":{"mt-activity-id":"00-2","a":1}}"#).unwrap();
    assert_eq!(foreign.trace_parent(), Some("00-2"));
    assert!(foreign.has_other_headers());
}

#[test]
fn a_session_key_has_one_spelling() {
    let key = |body: &str| session_key(body.as_bytes(), "orderId");
    assert_eq!(key(r#"{"a":{"orderId":1},"ORDER_ID":42}"#).unwrap(), "42");
    assert_eq!(key(r#"{"orderId":"\u0034\u0032"}"#).unwrap(), "42");
    for spelling in [
        GUID.to_uppercase(),
        GUID.replace('-', ""),
        format!("{{{GUID}}}"),
    ] {
        assert_eq!(
            key(&json!({ "orderId": spelling }).to_string()).unwrap(),
            GUID
        );
    }
    for unreadable in [
        r#"{"orderId":null}"#,
        r#"{"orderId":[1]}"#,
        "{}",
        "[1]",
        "{",
    ] {
        assert_eq!(key(unreadable), None, "{unreadable}");
    }
    assert_eq!(canonical_key("Order-A"), "Order-A");
}

#[test]
fn new_ids_are_distinct_ordered_uuids() {
    let batch = || (0..10_000).map(|_| new_id()).collect::<Vec<_>>();
    let (here, there) = (batch(), std::thread::spawn(batch).join().unwrap());
    assert!(here.is_sorted());
    assert_eq!(
        here.iter().chain(&there).collect::<HashSet<_>>().len(),
        20_000
    );
    let id: Uuid = here[0].parse().unwrap();
    assert_eq!(
        (id.get_version_num(), id.get_variant()),
        (7, uuid::Variant::RFC4122)
    );
    assert_eq!(id.to_string(), *here[0]);
}

#[test]
fn a_time_beyond_dotnets_range_becomes_its_last() {
    assert_eq!(
        format_time(UNIX_EPOCH + Duration::from_secs(1 << 50)),
        "9999-12-31T23:59:59Z"
    );
}
