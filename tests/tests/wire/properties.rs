//! Seeded property tests: round trips, and mutated input.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Utc};
use nimbus_core::__tooling::envelope::{
    Draft, encode_body, format_time, new_id, parse_time, session_key,
};
use nimbus_core::wire::{Base64, TimeSpan};
use nimbus_core::{Envelope, Headers, Limits, ReadError, payload};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use proptest::{option, prop_oneof};
use rust_decimal::Decimal;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::captures;
use crate::support::try_write;

#[payload]
#[derive(Clone, Debug, PartialEq)]
struct Order {
    order_id: String,
    amount: Decimal,
    placed_at: Option<DateTime<Utc>>,
    #[serde(flatten)]
    delivery: Delivery,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(tag = "deliveryKind")]
enum Delivery {
    Post {
        weight_kg: f64,
        within: TimeSpan,
    },
    Download {
        file_sizes: BTreeMap<String, i64>,
        key_bytes: Base64,
    },
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..20).prop_map(String::from_iter)
}

fn time() -> impl Strategy<Value = SystemTime> {
    let year_one = UNIX_EPOCH - Duration::from_secs(62_135_596_800);
    (
        0..315_537_897_600_u64,
        prop_oneof![Just(0), 0..1_000_000_000_u32],
    )
        .prop_map(move |(seconds, nanos)| year_one + Duration::new(seconds, nanos))
}

fn delivery() -> impl Strategy<Value = Delivery> {
    let post = (any::<f64>(), any::<i64>()).prop_map(|(weight_kg, ticks)| Delivery::Post {
        weight_kg,
        within: TimeSpan::from_ticks(ticks),
    });
    let download = (btree_map(text(), any::<i64>(), 0..4), any::<Vec<u8>>());
    let download = download.prop_map(|(file_sizes, key)| Delivery::Download {
        file_sizes,
        key_bytes: key.into(),
    });
    prop_oneof![post, download]
}

prop_compose! {
    fn order()(
        order_id in text(),
        (mantissa, shift, scale) in (any::<i128>(), 33..128, 0..=28_u32),
        placed_at in option::of(time()),
        delivery in delivery(),
    ) -> Order {
        let amount = Decimal::from_i128_with_scale(mantissa >> shift, scale);
        Order { order_id, amount, placed_at: placed_at.map(Into::into), delivery }
    }
}

/// Where to cut, how much, and what to put there.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    let tokens = [
        "", "\"", "\\", "{", "}", "[", "]", ",", ":", "null", "-", "0", "1e999", ".", "é", "_",
        "\\ud800", "\n",
    ];
    let token = select(tokens.to_vec()).prop_map(Vec::from);
    vec(
        (
            any::<Index>(),
            0..4_usize,
            prop_oneof![5 => token, 1 => vec(any::<u8>(), 1)],
        ),
        1..4,
    )
}

/// Reads every part, and checks that what counts as JSON here is what serde_json takes for it.
fn read_mutated(
    mut bytes: Vec<u8>,
    edits: Vec<(Index, usize, Vec<u8>)>,
) -> Result<(), TestCaseError> {
    for (index, length, insert) in edits {
        let start = index.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + length), insert);
    }
    let is_json =
        str::from_utf8(&bytes).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    let outcome = Envelope::from_slice(&bytes);
    prop_assert_eq!(is_json, !matches!(outcome, Err(ReadError::NotJson { .. })));
    if let Ok(envelope) = outcome {
        prop_assert_eq!(envelope.as_bytes(), bytes);
        prop_assert!(serde_json::from_slice::<IgnoredAny>(envelope.body()).is_ok());
        let _ = (
            envelope.headers(),
            envelope.host(),
            envelope.sent_time(),
            format!("{envelope:?}"),
        );
        let _ = (
            envelope.message::<Value>(),
            session_key(envelope.body(), "orderId"),
        );
        if let Ok(order) = envelope.message::<Order>()
            && let Ok(again) = try_write(&order)
        {
            prop_assert_eq!(crate::support::read::<Order>(&again), order);
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_envelope_round_trips(
        order in order(),
        texts in vec(option::of(text().prop_map(|text| text + "!")), 9),
        message_types in vec(text(), 0..4),
        times in vec(option::of(time()), 2),
        headers in btree_map(text(), text(), 0..3),
    ) {
        let (limits, id) = (Limits::default(), new_id());
        let texts: Vec<_> = texts.iter().map(Option::as_deref).collect();
        let headers: Headers = headers.into_iter().map(|(name, text)| (name, text.into())).collect();
        let draft = Draft {
            message_id: &id,
            request_id: texts[0],
            correlation_id: texts[1],
            conversation_id: texts[2],
            initiator_id: texts[3],
            source_address: texts[4],
            destination_address: texts[5],
            response_address: texts[6],
            fault_address: texts[7],
            session_key: texts[8],
            message_types: &message_types,
            sent_time: times[0],
            expiration_time: times[1],
            headers: Some(&headers),
            trace_parent: None,
        };
        let bytes = draft.write(&encode_body(&order, &limits)?, &limits)?;
        serde_json::from_slice::<IgnoredAny>(&bytes)?;

        let read = Envelope::from_bytes(bytes, &limits)?;
        prop_assert_eq!(read.message_id(), Some(&*id));
        prop_assert_eq!(texts, [
            read.request_id(), read.correlation_id(), read.conversation_id(), read.initiator_id(),
            read.source_address(), read.destination_address(), read.response_address(),
            read.fault_address(), read.session_header(),
        ]);
        prop_assert!(read.message_types().eq(&message_types));
        prop_assert_eq!(times, [read.sent_time(), read.expiration_time()]);
        prop_assert!(headers.iter().all(|(name, value)| read.header(name) == Some(value)));
        let back: Order = read.message()?;
        prop_assert_eq!(back.amount.scale(), order.amount.scale());
        prop_assert_eq!(back, order);
    }

    #[test]
    fn times_agree_with_chrono(time in time()) {
        let theirs = DateTime::<Utc>::from(time);
        prop_assert_eq!(DateTime::parse_from_rfc3339(&format_time(time))?, theirs);
        prop_assert_eq!(parse_time(&theirs.to_rfc3339()), Some(time));
    }

    #[test]
    fn a_mutated_capture_is_read_or_refused((_, text) in select(captures::envelopes()), edits in edits()) {
        read_mutated(text.into(), edits)?;
    }

    #[test]
    fn a_mutated_body_is_read_or_refused(order in order(), edits in edits()) {
        read_mutated(format!(r#"{{"message":{}}}"#, try_write(&order)?).into(), edits)?;
    }
}
