//! The inputs that were tried on a real MassTransit endpoint.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset, SubsecRound, Utc};
use nimbus_core::wire::{Base64, TimeSpan};
use nimbus_core::{Envelope, ReadError, payload};
use rust_decimal::Decimal;
use serde_json::Value;
use uuid::Uuid;

use crate::captures::Color;
use crate::support::{json, load, open, write};

/// The contract of the experiment. In C# every property has a default.
#[payload]
#[derive(Debug, Default, PartialEq)]
#[serde(default)]
struct Probe {
    name: String,
    count: i32,
    big: i64,
    amount: Decimal,
    color: Color,
    when: DateTime<Utc>,
    when_offset: DateTime<FixedOffset>,
    id: Uuid,
    span: TimeSpan,
    bytes: Base64,
    ratio: f64,
    int_map: BTreeMap<i32, String>,
    act: String,
}

/// Every case that is refused here, with the start of the reason.
const REFUSED: &[(&str, &str)] = &[
    (
        "message missing",
        "not a valid envelope: its `message` is missing",
    ),
    (
        "message null",
        "not a valid envelope: its `message` is missing",
    ),
    ("content_type missing, raw body", "not a valid envelope"),
    (
        "content_type application/json, raw body",
        "not a valid envelope",
    ),
    (
        "application/json raw body, MT-MessageType of another type",
        "not a valid envelope",
    ),
    (
        "invalid JSON",
        "not valid JSON: unexpected 'n' at line 1, column 2",
    ),
    (
        "enum as undefined number",
        "cannot read the message at $.color: 99 is not a value of Color",
    ),
    ("long as string", "cannot read the message at $.big"),
    ("int written 2.0", "cannot read the message at $.count"),
    ("double \"NaN\"", "cannot read the message at $.ratio"),
    (
        "bytes as array of numbers",
        "cannot read the message at $.bytes",
    ),
];

/// What is read here, and MassTransit refuses or ignores.
const BEYOND: &[(&str, &str, &str)] = &[
    (
        "snake_case body key",
        "whenOffset",
        "\"2024-01-01T00:00:00Z\"",
    ),
    ("enum as string", "color", "2"),
    (
        "body Guid without dashes",
        "id",
        "\"aaaaaaaa-0000-0000-0000-000000000001\"",
    ),
    ("bytes as unpadded base64", "bytes", "\"AQI=\""),
    ("TimeSpan as ISO 8601", "span", "\"00:00:05\""),
    (
        "TimeSpan with 9 fractional digits",
        "span",
        "\"00:00:05.1234567\"",
    ),
    (
        "timestamp with a space separator",
        "when",
        "\"2024-03-05T06:07:08Z\"",
    ),
    ("UTF-8 BOM", "name", "\"n\""),
];

fn consume(case: &Value) -> Result<(Envelope, Probe), ReadError> {
    let envelope = open(
        &case["bodyText"]
            .as_str()
            .unwrap()
            .replace("<BOM>", "\u{FEFF}"),
    )?;
    envelope.message().map(|probe| (envelope, probe))
}

fn cases() -> Vec<Value> {
    serde_json::from_value(load("reading-cases.json")).unwrap()
}

#[test]
fn only_what_hides_a_fault_or_masstransit_refuses_too_is_refused() {
    let mut refused = 0;
    for case in cases() {
        let name = case["name"].as_str().unwrap();
        match (
            consume(&case),
            REFUSED.iter().find(|(known, _)| *known == name),
        ) {
            (Ok((envelope, _)), None) => {
                let runs_no_handler = envelope.message_types().next().is_none();
                assert_eq!(runs_no_handler, case["outcome"] == "_skipped", "{name}");
            }
            (Err(error), Some((_, reason))) => {
                assert!(error.to_string().starts_with(reason), "{name}: {error}");
                assert!(case["outcome"] != "consumed" || name == "enum as undefined number");
                refused += 1;
            }
            (outcome, _) => panic!("{name}: {outcome:?}"),
        }
    }
    assert_eq!(refused, REFUSED.len());
}

#[test]
fn the_values_are_those_that_masstransit_saw() {
    let mut compared = 0;
    for case in cases() {
        let mut details = case["detail"].as_array().unwrap().iter();
        let saw = details.find_map(|detail| detail.as_str()?.strip_prefix("saw "));
        let (Some(saw), Ok((envelope, probe))) = (saw, consume(&case)) else {
            continue;
        };
        let sent = json(case["bodyText"].as_str().unwrap());
        for (key, value) in json(saw).as_object().unwrap() {
            let text = value.as_str().unwrap_or_default();
            // Where .NET throws on reading a property, its text is kept here.
            let or_as_sent = |key: &str| {
                if text.starts_with("THROWS") {
                    sent[key].as_str()
                } else {
                    Some(text)
                }
            };
            // .NET keeps seven digits of a second.
            let is_time = |time: DateTime<Utc>| {
                time.trunc_subsecs(7) == DateTime::parse_from_rfc3339(text).unwrap()
            };
            let same = match key.as_str() {
                "Amount" => probe.amount == value.to_string().parse().unwrap(),
                "When" => is_time(probe.when),
                "WhenOffset" => {
                    is_time(probe.when_offset.into())
                        && probe.when_offset.offset().local_minus_utc() == 7200
                }
                "sentTime" => is_time(envelope.sent_time().unwrap().into()),
                "messageId" => envelope.message_id() == or_as_sent(key),
                "requestId" => envelope.request_id() == or_as_sent(key),
                "correlationId" => envelope.correlation_id() == or_as_sent(key),
                "conversationId" => envelope.conversation_id() == or_as_sent(key),
                "source" => envelope.source_address() == or_as_sent("sourceAddress"),
                "headers" => Some(envelope.headers()) == sent["headers"].as_object(),
                "host" => envelope.host().unwrap().machine_name.unwrap() == text,
                field => json(&write(&probe))[field[..1].to_lowercase() + &field[1..]] == *value,
            };
            assert!(same, "{key} of {}: {probe:?}", case["name"]);
            compared += 1;
        }
    }
    assert!(compared > 70, "only {compared} values were compared");
}

#[test]
fn some_inputs_that_masstransit_refuses_are_read() {
    let cases = cases();
    for (name, field, value) in BEYOND {
        let (_, probe) = consume(cases.iter().find(|case| case["name"] == *name).unwrap()).unwrap();
        assert_eq!(json(&write(&probe))[field], json(value), "{name}");
    }
}
