//! Everything that the real peers were seen to send.

use std::collections::BTreeMap;
use std::time::SystemTime;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use nimbus_core::wire::{Base64, TimeSpan};
use nimbus_core::{Envelope, Limits, payload};
use rust_decimal::Decimal;
use serde_json::Value;
use uuid::Uuid;

use crate::support::{captured, json, load, open, write};

pub fn envelopes() -> Vec<(String, String)> {
    let mut all = Vec::new();
    for folder in ["envelopes", "myservicebus/envelopes"] {
        for file in std::fs::read_dir(captured(folder)).unwrap() {
            let name = format!("{folder}/{}", file.unwrap().file_name().display());
            if !name.contains("raw-json") {
                let text = load(&name)["bodyText"].as_str().unwrap().to_owned();
                all.push((name, text));
            }
        }
    }
    all.sort();
    all
}

#[test]
fn every_envelope_is_read_as_serde_json_and_chrono_read_it() {
    let all = envelopes();
    assert_eq!(all.len(), 56);
    for (name, text) in all {
        let (envelope, expected) = (open(&text).expect(&name), json(&text));
        for (key, actual) in [
            ("messageId", envelope.message_id()),
            ("requestId", envelope.request_id()),
            ("correlationId", envelope.correlation_id()),
            ("conversationId", envelope.conversation_id()),
            ("initiatorId", envelope.initiator_id()),
            ("sourceAddress", envelope.source_address()),
            ("destinationAddress", envelope.destination_address()),
            ("responseAddress", envelope.response_address()),
            ("faultAddress", envelope.fault_address()),
        ] {
            assert_eq!(actual, expected[key].as_str(), "{key} of {name}");
        }
        let time = |key: &str| {
            let text = expected[key].as_str();
            text.map(|text| SystemTime::from(DateTime::parse_from_rfc3339(text).unwrap()))
        };
        assert_eq!(envelope.sent_time(), time("sentTime"), "{name}");
        assert_eq!(envelope.expiration_time(), time("expirationTime"), "{name}");
        assert_eq!(
            Value::from_iter(envelope.message_types()),
            expected["messageType"],
            "{name}"
        );
        let headers = expected["headers"].as_object().cloned().unwrap_or_default();
        assert_eq!(envelope.headers(), &headers, "{name}");
        assert_eq!(
            serde_json::to_value(envelope.host()).unwrap(),
            expected["host"],
            "{name}"
        );
        assert_eq!(
            json(str::from_utf8(envelope.body()).unwrap()),
            expected["message"],
            "{name}"
        );
        assert_eq!(envelope.as_bytes(), text.as_bytes(), "{name}");
    }
}

#[test]
fn raw_json_takes_its_metadata_from_the_transport() {
    for (name, types) in [("raw-json", 1), ("raw-json-polymorphic", 4)] {
        let capture = load(&format!("envelopes/{name}.json"));
        let sent = &capture["amqp"]["headers"];
        let headers: Vec<_> = (sent.as_object().unwrap().iter())
            .filter_map(|(name, header)| Some((name.clone(), header["value"].as_str()?.to_owned())))
            .collect();
        let body = capture["bodyText"].as_str().unwrap();
        let raw = Envelope::from_raw_json(body.to_owned().into(), &headers, &Limits::default());

        // What a store keeps is an ordinary envelope.
        let envelope = Envelope::from_slice(raw.unwrap().as_bytes()).unwrap();
        assert_eq!(envelope.body(), body.as_bytes());
        assert_eq!(envelope.message_types().count(), types);
        assert_eq!(envelope.message_id(), sent["MessageId"]["value"].as_str());
        assert_eq!(
            envelope.conversation_id(),
            sent["ConversationId"]["value"].as_str()
        );
        assert_eq!(
            envelope.source_address(),
            sent["MT-Source-Address"]["value"].as_str()
        );
        assert_eq!(envelope.host().unwrap().machine_name.unwrap(), "host01");
        assert_eq!(envelope.header("MT-MessageType"), None);
    }
}

#[test]
fn a_raw_body_cannot_add_to_its_envelope() {
    let body = r#"{},"responseAddress":"queue:elsewhere""#;
    let error = Envelope::from_raw_json(body.into(), &[], &Limits::default()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "not valid JSON: unexpected ',' at line 1, column 3"
    );
}

#[payload]
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Color {
    #[default]
    Red,
    Green,
    Blue,
}

#[payload]
#[derive(Debug, PartialEq)]
struct Scalars {
    guid: Uuid,
    decimal: Decimal,
    decimal_max: Decimal,
    nullable_decimal: Option<Decimal>,
    long_above_53: i64,
    ulong_max: u64,
    double_whole: f64,
    double_large: f64,
    double_small: f64,
    float: f32,
    date_time_utc: DateTime<Utc>,
    date_time_unspecified: DateTime<Utc>,
    date_time_local: NaiveDateTime,
    date_time_offset: DateTime<FixedOffset>,
    default_date_time: DateTime<Utc>,
    date_only: NaiveDate,
    time_only: NaiveTime,
    time_span: TimeSpan,
    time_span_negative: TimeSpan,
    r#enum: Color,
    null_string: Option<String>,
    #[serde(default)]
    null_list: Vec<u8>,
    bytes: Base64,
    byte_list: Vec<u8>,
    char: char,
    non_ascii: String,
    html: String,
    string_map: BTreeMap<String, u8>,
    int_map: BTreeMap<i32, String>,
    guid_map: BTreeMap<Uuid, String>,
    enum_map: BTreeMap<Color, String>,
    strings: Vec<Option<String>>,
    order_id: Option<u8>,
    xml_http_url: Option<String>,
    sha256_hash: Option<String>,
    snake_case: Option<String>,
}

#[test]
fn every_kind_of_dotnet_scalar_is_read() {
    let envelope = open(load("envelopes/scalars.json")["bodyText"].as_str().unwrap()).unwrap();
    let scalars: Scalars = envelope.message().unwrap();
    assert_eq!(
        scalars.date_time_offset.to_rfc3339(),
        "2024-03-05T06:07:08+05:30"
    );
    assert_eq!(scalars.time_span.ticks(), 937_845_000_000);
    assert_eq!(*scalars.bytes, [0, 1, 2, 251, 255, 254, 62]);

    let expected = r#"{
        "guid": "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9",
        "decimal": 1234.50, "decimalMax": 79228162514264337593543950335, "nullableDecimal": -0.001,
        "longAbove53": 9007199254740993, "ulongMax": 18446744073709551615,
        "doubleWhole": 2.0, "doubleLarge": 1e+21, "doubleSmall": 1e-7, "float": 1.1,
        "dateTimeUtc": "2024-03-05T06:07:08.123456700Z",
        "dateTimeUnspecified": "2024-03-05T06:07:08.120Z",
        "dateTimeLocal": "2024-03-05T05:07:08", "dateTimeOffset": "2024-03-05T06:07:08+05:30",
        "defaultDateTime": "0001-01-01T00:00:00Z", "dateOnly": "2024-03-05",
        "timeOnly": "06:07:08.090", "timeSpan": "1.02:03:04.5000000",
        "timeSpanNegative": "-00:00:01.5000000", "enum": 2, "nullString": null, "nullList": [],
        "bytes": "AAEC+//+Pg==", "byteList": [1, 2], "char": "é",
        "nonAscii": "åäö 日本語 😀 \u2028", "html": "<a href=\"x\">'&'+</a>\n\t\\",
        "stringMap": { "PascalKey": 1, "camelKey": 2 }, "intMap": { "1": "one", "2": "two" },
        "guidMap": { "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9": "g" }, "enumMap": { "1": "g" },
        "strings": ["a", null],
        "orderId": 2, "xmlHttpUrl": "x", "sha256Hash": "h", "snakeCase": "s"
    }"#;
    let written = write(&scalars);
    assert_eq!(json(&written), json(expected));
    assert!(written.contains(r#""decimal":1234.50,"decimalMax":79228162514264337593543950335,"#));
}
